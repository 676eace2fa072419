"""Estimate the stochastic network's error on S′."""

from genbounds.certificates.pac_bayes.monte_carlo import error_on_s_prime
from genbounds.certificates.pac_bayes.settings import SPrimeSettings
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.examples import SampleFile
from genbounds.store.posterior import ErrorFile, PosteriorFile

with running(SPrimeSettings) as job:
    s_prime, error = SampleFile(job.file("s_prime")).load(), None
    architecture = job.part("model", ARCHITECTURES) if job.has("model") else None
    if posterior := PosteriorFile(job.file("posterior")).load(architecture):
        error = error_on_s_prime(posterior, s_prime, job.settings, job.runtime)
    ErrorFile(job.output).save(error, job.origin())
