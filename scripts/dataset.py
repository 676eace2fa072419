"""Make what all runs on a data set share: the test set, and any pool of training examples."""

from typing import TYPE_CHECKING

from genbounds.data.dataset import DatasetSettings, make_dataset
from genbounds.data.sources import SOURCES
from genbounds.pipeline.running import running
from genbounds.store.examples import DatasetFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, DatasetSettings) as job:
    fetched = DatasetFile(snakemake.input.fetched).load() if snakemake.input.fetched else None
    dataset = make_dataset(job.part("data", SOURCES), job.settings.test_size, fetched)
    DatasetFile(snakemake.output.dataset).save(dataset, job.origin())
