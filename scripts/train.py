"""Train one network, and keep its initial and final weights and its learning curve."""

from dataclasses import replace
from typing import TYPE_CHECKING

from genbounds.core.usercode import UserObject
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile, InitialFile
from genbounds.store.examples import SampleFile
from genbounds.training.recipe import TrainingSettings
from genbounds.training.train import train

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, TrainingSettings) as job:
    network = InitialFile(snakemake.input.initial).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
    own = job.part_as("optimizer", UserObject) if job.has("optimizer") else None
    settings = replace(job.settings, recipe=replace(job.settings.recipe, own_optimizer=own))
    checkpoint = train(network, sample, settings, job.runtime)
    CheckpointFile(snakemake.output.checkpoint).save(checkpoint, job.origin())
