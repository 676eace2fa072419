"""Draw the initial weights from the seed, or read them from a file. They depend on no data."""

from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.network import InitialisationSettings, Network
from genbounds.networks.saved_weights import WeightsFile
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import InitialFile

with running(InitialisationSettings) as job:
    architecture = job.part("model", ARCHITECTURES)
    weights = architecture.initial_weights(job.settings.seed)
    if job.has("weights"):
        weights = job.part_as("weights", WeightsFile).weights_for(Network(architecture, weights))
    InitialFile(job.output).save(weights, job.origin())
