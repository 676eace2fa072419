"""Find or download a public data set, and check it against its checksums."""

from pathlib import Path

from genbounds.data.public import FetchSettings, fetch_dataset
from genbounds.pipeline.running import running
from genbounds.store.examples import DatasetFile

with running(FetchSettings) as job:
    name, options = job.settings.name, job.plan.options
    dataset = fetch_dataset(name, Path(options.data_dir), options.mirrors.get(name))
    DatasetFile(job.output).save(dataset, job.origin())
