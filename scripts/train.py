"""Train one network, and keep its initial and final weights and its learning curve."""

from dataclasses import replace

from genbounds.core.usercode import UserObject
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile, InitialFile
from genbounds.store.examples import SampleFile
from genbounds.training.recipe import TrainingSettings
from genbounds.training.train import train

with running(TrainingSettings) as job:
    network = InitialFile(job.file("initial")).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    own = job.part_as("optimizer", UserObject) if job.has("optimizer") else None
    settings = replace(job.settings, recipe=replace(job.settings.recipe, own_optimizer=own))
    checkpoint = train(network, sample, settings, job.runtime)
    CheckpointFile(job.output).save(checkpoint, job.origin())
