"""Score a trained network on S′, beside its rotated surrogate and its stochastic network."""

from functools import partial

from genbounds.core.streams import stream
from genbounds.core.usercode import UserObject
from genbounds.data.own_distribution import mirrored
from genbounds.data.synthetic import DISTRIBUTIONS
from genbounds.measures.mirror_test import mirror_differences
from genbounds.measures.s_prime import s_prime_row, surrogate_errors, with_mirror_test
from genbounds.pipeline import stored
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.hdf5 import Stored
from genbounds.store.rows import RowsFile

with running(NoSettings) as job:
    s_prime, checkpoint = stored.sample(job, "s_prime"), stored.checkpoint(job)
    row = s_prime_row(checkpoint, stored.measurement(job), s_prime, job.device)
    if row and job.reads("sample"):
        settings, sample, test = job.planned.settings, stored.sample(job), stored.test_set(job)
        predict = checkpoint.network.predictor(job.device)
        rng = stream(settings["seed"], "score S′", len(sample.y))
        if job.has("mirror"):
            code = job.part_as("mirror", UserObject)
            mirror = partial(mirrored, code, classes=settings["classes"], rng=rng)
            row = with_mirror_test(row, mirror_differences(mirror, predict, sample, test, rng))
            job.warn(filter(None, [row.get("note")]))
        if job.has("data"):
            isotropic = job.part("data", DISTRIBUTIONS).isotropic
            row |= surrogate_errors(predict, isotropic, sample, s_prime, test, rng)
    if job.reads("certified"):
        stochastic = RowsFile(job.file("certified")).load()["certificates"][0]
        row["stochastic_train_error"] = stochastic.get("mc_error")
        row["stochastic_test_error"] = stochastic.get("test_error")
        row["stochastic_s_prime_error"] = Stored(job.file("stochastic")).attribute("error", None)
        row["certificate"] = stochastic.get("certificate")
    stored.save_rows(job, {"s_prime": [row]})
