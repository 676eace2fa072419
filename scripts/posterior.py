"""Fit a PAC-Bayes posterior, from the trained weights and on examples that its prior never saw."""

from typing import TYPE_CHECKING

from genbounds.certificates.pac_bayes.fitting import fit_posterior
from genbounds.certificates.pac_bayes.settings import PosteriorSettings
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.posterior import PosteriorFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, PosteriorSettings) as job:
    start = CheckpointFile(snakemake.input.start).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
    file = PosteriorFile(snakemake.output.posterior)
    if start.diverged:
        file.save_diverged(job.settings.seen, job.origin())
    else:
        file.save(fit_posterior(start, sample, job.settings, job.runtime), job.origin())
