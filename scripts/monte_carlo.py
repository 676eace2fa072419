"""Estimate the stochastic network's error, on the scored examples and on the test set."""

from genbounds.certificates.pac_bayes.monte_carlo import score_posterior
from genbounds.certificates.pac_bayes.settings import MonteCarloSettings
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.posterior import PosteriorFile, ScoresFile

with running(MonteCarloSettings) as job:
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    test = DatasetFile(job.file("dataset")).test_set()
    scores = None
    architecture = job.part("model", ARCHITECTURES) if job.has("model") else None
    if posterior := PosteriorFile(job.file("posterior")).load(architecture):
        scores = score_posterior(posterior, sample, test, job.settings, job.runtime)
    ScoresFile(job.output).save(scores, job.origin())
