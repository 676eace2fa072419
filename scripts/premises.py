"""Look for repeated examples, and for a prior that has seen the scored ones."""

from typing import TYPE_CHECKING

from genbounds.certificates.premises import PremiseSettings, run_cautions
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.rows import CautionsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, PremiseSettings) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
    test = DatasetFile(snakemake.input.dataset).test_set()
    prior = checkpoint.network.with_weights(checkpoint.initial)
    cautions = run_cautions(prior, sample, test, job.settings)
    CautionsFile(snakemake.output.cautions).save(cautions, job.origin())
