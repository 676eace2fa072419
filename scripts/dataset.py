"""Make what all runs on a data set share: the test set, and any pool of training examples."""

from genbounds.data.dataset import DatasetSettings, make_dataset
from genbounds.data.sources import SOURCES
from genbounds.pipeline.running import running
from genbounds.store.examples import DatasetFile

with running(DatasetSettings) as job:
    fetched = DatasetFile(job.file("fetched")).load() if job.reads("fetched") else None
    dataset = make_dataset(job.part("data", SOURCES), job.settings.test_size, fetched)
    DatasetFile(job.output).save(dataset, job.origin())
