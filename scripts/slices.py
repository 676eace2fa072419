"""Find the predicted class on planes through pairs of training points and of test points."""

from typing import TYPE_CHECKING

from genbounds.measures.s_prime import SliceSettings, boundary_slices
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.slices import SlicesFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, SliceSettings) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
    test = DatasetFile(snakemake.input.dataset).test_set()
    slices = boundary_slices(checkpoint, sample, test, job.settings, job.device)
    SlicesFile(snakemake.output.slices).save(slices, job.origin())
