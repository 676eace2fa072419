"""Score a trained network on S′, beside the stochastic one if the study has it."""

from typing import TYPE_CHECKING

from genbounds.measures.s_prime import s_prime_row
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.measurement import MeasurementFile
from genbounds.store.posterior import ErrorFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, NoSettings) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    measurement = MeasurementFile(snakemake.input.measured).load()
    s_prime = SampleFile(snakemake.input.s_prime).load()
    row = s_prime_row(checkpoint, measurement, s_prime, job.device)
    if snakemake.input.certified:
        stochastic = RowsFile(snakemake.input.certified).load()["certificates"][0]
        row["stochastic_train_error"] = stochastic.get("mc_error")
        row["stochastic_test_error"] = stochastic.get("test_error")
        row["stochastic_s_prime_error"] = ErrorFile(snakemake.input.stochastic).load()
        row["certificate"] = stochastic.get("certificate")
    RowsFile(snakemake.output.rows).save({"s_prime": [row]}, job.origin())
