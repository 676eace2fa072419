"""Draw one training set: afresh from a distribution, or as indices into a pool."""

from typing import TYPE_CHECKING

from genbounds.data.sampling import SampleSettings, draw_examples, draw_indices
from genbounds.data.synthetic import DISTRIBUTIONS
from genbounds.pipeline.running import running
from genbounds.store.examples import SampleFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, SampleSettings) as job:
    file = SampleFile(snakemake.output.sample)
    if job.settings.pool_size is None:
        file.save(draw_examples(job.part("data", DISTRIBUTIONS), job.settings), job.origin())
    else:
        file.save_indices(draw_indices(job.settings), job.origin())
