"""Make what all runs on a data set share: the test set, and any pool of training examples."""

from genbounds.data.dataset import DatasetSettings, make_dataset
from genbounds.data.sources import STORED_SOURCES
from genbounds.data.user_file import UserFile
from genbounds.pipeline.running import running
from genbounds.store.examples import DatasetFile

with running(DatasetSettings) as job:
    fetched = DatasetFile(job.file("fetched")).load() if job.reads("fetched") else None
    source = job.part("data", STORED_SOURCES)
    if isinstance(source, UserFile):
        beside = {role: next(iter(files)) for role, files in job.planned.files.items()}
        source = source.planned(beside=beside, quotes=source.quotes is not False)
    dataset = make_dataset(source, job.settings.test_size, fetched, job.settings.clean_test)
    DatasetFile(job.output).save(dataset, job.origin())
