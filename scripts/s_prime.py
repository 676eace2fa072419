"""Mirror a training set. S′ depends on no network, so all models trained on it share it."""

from genbounds.core.streams import stream
from genbounds.core.usercode import UserObject
from genbounds.data.own_distribution import mirrored
from genbounds.data.synthetic import DISTRIBUTIONS
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.examples import SampleFile

with running(NoSettings) as job:
    sample, settings = (
        SampleFile(job.file("sample")).load(job.file_if_any("dataset")),
        job.planned.settings,
    )
    if job.has("mirror"):
        rng = stream(settings["seed"], "mirror", len(sample.y))
        s_prime = mirrored(job.part_as("mirror", UserObject), sample, settings["classes"], rng)
    else:
        s_prime = job.part("data", DISTRIBUTIONS).mirror(sample)
    SampleFile(job.output).save(s_prime, job.origin(), whole=job.has("mirror"))
