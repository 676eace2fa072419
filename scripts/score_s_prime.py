"""Score a trained network on S′, beside the stochastic one if the study has it."""

from genbounds.measures.s_prime import s_prime_row
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.measurement import MeasurementFile
from genbounds.store.posterior import ErrorFile
from genbounds.store.rows import RowsFile

with running(NoSettings) as job:
    checkpoint = CheckpointFile(job.file("checkpoint")).load(job.part("model", ARCHITECTURES))
    measurement = MeasurementFile(job.file("measured")).load()
    s_prime = SampleFile(job.file("s_prime")).load()
    row = s_prime_row(checkpoint, measurement, s_prime, job.device)
    if job.reads("certified"):
        stochastic = RowsFile(job.file("certified")).load()["certificates"][0]
        row["stochastic_train_error"] = stochastic.get("mc_error")
        row["stochastic_test_error"] = stochastic.get("test_error")
        row["stochastic_s_prime_error"] = ErrorFile(job.file("stochastic")).load()
        row["certificate"] = stochastic.get("certificate")
    RowsFile(job.output).save({"s_prime": [row]}, job.origin())
