"""Draw the initial weights, which depend on the model and the seed and on no data."""

from typing import TYPE_CHECKING

from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.network import InitialisationSettings
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import InitialFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, InitialisationSettings) as job:
    weights = job.part("model", ARCHITECTURES).initial_weights(job.settings.seed)
    InitialFile(snakemake.output.initial).save(weights, job.origin())
