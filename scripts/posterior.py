"""Fit a PAC-Bayes posterior, from the trained weights and on examples that its prior never saw."""

from genbounds.certificates.pac_bayes.fitting import fit_posterior
from genbounds.certificates.pac_bayes.settings import PosteriorSettings
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.posterior import PosteriorFile

with running(PosteriorSettings) as job:
    start = CheckpointFile(job.file("start")).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    file = PosteriorFile(job.output)
    if start.diverged:
        file.save_diverged(job.settings.seen, job.origin())
    else:
        file.save(fit_posterior(start, sample, job.settings, job.runtime), job.origin())
