"""Take the weights after one epoch out of a training run, as a checkpoint of their own."""

from typing import TYPE_CHECKING

from genbounds.networks.network import Snapshot
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, Snapshot) as job:
    trained = CheckpointFile(snakemake.input.checkpoint)
    file = CheckpointFile(snakemake.output.checkpoint)
    file.save_snapshot(trained, job.settings.epoch, job.origin())
