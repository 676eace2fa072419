"""Estimate the stochastic network's error, on the scored examples and on the test set."""

from typing import TYPE_CHECKING

from genbounds.certificates.pac_bayes.monte_carlo import score_posterior
from genbounds.certificates.pac_bayes.settings import MonteCarloSettings
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.posterior import PosteriorFile, ScoresFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, MonteCarloSettings) as job:
    sample = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
    test = DatasetFile(snakemake.input.dataset).test_set()
    scores = None
    architecture = job.part("model", ARCHITECTURES) if job.has("model") else None
    if posterior := PosteriorFile(snakemake.input.posterior).load(architecture):
        scores = score_posterior(posterior, sample, test, job.settings, job.runtime)
    ScoresFile(snakemake.output.estimate).save(scores, job.origin())
