"""Score a trained network on S′, beside the stochastic one if the study has it."""

from genbounds.measures.s_prime import s_prime_row
from genbounds.pipeline import stored
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.hdf5 import Stored
from genbounds.store.rows import RowsFile

with running(NoSettings) as job:
    s_prime = stored.sample(job, "s_prime")
    row = s_prime_row(stored.checkpoint(job), stored.measurement(job), s_prime, job.device)
    if job.reads("certified"):
        stochastic = RowsFile(job.file("certified")).load()["certificates"][0]
        row["stochastic_train_error"] = stochastic.get("mc_error")
        row["stochastic_test_error"] = stochastic.get("test_error")
        row["stochastic_s_prime_error"] = Stored(job.file("stochastic")).attribute("error", None)
        row["certificate"] = stochastic.get("certificate")
    stored.save_rows(job, {"s_prime": [row]})
