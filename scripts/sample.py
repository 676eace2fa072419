"""Draw one training set: afresh from a distribution, or as indices into a pool."""

from genbounds.data.sampling import GivenRows, SampleSettings, draw_examples, draw_indices
from genbounds.data.synthetic import DISTRIBUTIONS
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.examples import SampleFile

with running(NoSettings) as job:
    file = SampleFile(job.output)
    if job.has("rows"):
        file.save_indices(job.part_as("rows", GivenRows).indices(), job.origin())
    elif (settings := job.settings_as(SampleSettings)).pool_size is None:
        file.save(draw_examples(job.part("data", DISTRIBUTIONS), settings), job.origin())
    else:
        file.save_indices(draw_indices(settings), job.origin())
