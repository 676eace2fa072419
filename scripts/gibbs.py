"""Draw networks from the Gibbs posterior around Entropy-SGLD's weights."""

from typing import TYPE_CHECKING

from genbounds.certificates.private.gibbs import sample_gibbs
from genbounds.certificates.private.settings import GibbsSettings
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.gibbs import GibbsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, GibbsSettings) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
    test = DatasetFile(snakemake.input.dataset).test_set()
    run = sample_gibbs(checkpoint, sample, test, job.settings, job.runtime)
    GibbsFile(snakemake.output.gibbs).save(run, job.origin())
