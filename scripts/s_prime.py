"""Mirror a training set. S′ depends on no network, so all models trained on it share it."""

from genbounds.data.synthetic import DISTRIBUTIONS
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.examples import SampleFile

with running(NoSettings) as job:
    sample = SampleFile(job.file("sample")).load()
    s_prime = job.part("data", DISTRIBUTIONS).mirror(sample)
    SampleFile(job.output).save(s_prime, job.origin())
