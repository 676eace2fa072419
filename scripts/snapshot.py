"""Take the weights after one epoch out of a training run, as a checkpoint of their own."""

from genbounds.networks.network import Snapshot
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile

with running(Snapshot) as job:
    trained = CheckpointFile(job.file("checkpoint"))
    file = CheckpointFile(job.output)
    file.save_snapshot(trained, job.settings.epoch, job.origin())
