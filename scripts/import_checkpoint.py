"""Read a network that was trained elsewhere, without running any pickled code."""

from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.saved_weights import WeightsFile
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.checkpoint import CheckpointFile, InitialFile

with running(NoSettings) as job:
    initial = InitialFile(job.file("initial")).weights() if job.reads("initial") else {}
    file = job.part_as("weights", WeightsFile)
    checkpoint = file.checkpoint(job.part("model", ARCHITECTURES), initial)
    CheckpointFile(job.output).save(checkpoint, job.origin())
