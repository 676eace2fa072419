"""Pass a data set through a front end. Later stages take the result as their data set."""

from genbounds.core.lazy import one_pass
from genbounds.data.front_ends.table import FRONT_ENDS
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.examples import DatasetFile

with running(NoSettings) as job:
    dataset = DatasetFile(job.file("dataset")).load(most=one_pass())
    features = job.part("front_end", FRONT_ENDS).apply(dataset, job.runtime)
    backbone = next(iter(job.planned.files.get("front_end", ())), "")
    DatasetFile(job.output).save(features, job.origin(), backbone)
