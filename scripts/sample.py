"""Draw one training set: afresh from a distribution, or as indices into a pool."""

from genbounds.data.own_distribution import OWN, OwnDistribution
from genbounds.data.sampling import GivenRows, SampleSettings, draw_examples, draw_indices
from genbounds.data.synthetic import DISTRIBUTIONS, Distribution, Symmetric
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.examples import SampleFile

KINDS: dict[str, type[Distribution]] = {**DISTRIBUTIONS, OWN: OwnDistribution}

with running(NoSettings) as job:
    file = SampleFile(job.output)
    if job.has("rows"):
        file.save_indices(job.part_as("rows", GivenRows).indices(), job.origin())
    elif (settings := job.settings_as(SampleSettings)).pool_size is None:
        sample = draw_examples(distribution := job.part("data", KINDS), settings)
        file.save(sample, job.origin(), whole=not isinstance(distribution, Symmetric))
    else:
        file.save_indices(draw_indices(settings), job.origin())
