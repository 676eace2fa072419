"""Read a network that was trained elsewhere, without running any pickled code."""

from typing import TYPE_CHECKING

from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.elsewhere import WeightsFile
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.checkpoint import CheckpointFile, InitialFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, NoSettings) as job:
    initial = InitialFile(snakemake.input.initial).weights() if snakemake.input.initial else {}
    file = job.part_as("weights", WeightsFile)
    checkpoint = file.checkpoint(job.part("model", ARCHITECTURES), initial)
    CheckpointFile(snakemake.output.checkpoint).save(checkpoint, job.origin())
