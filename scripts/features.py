"""Pass a data set through a front end. Later stages take the result as their data set."""

from typing import TYPE_CHECKING

from genbounds.data.front_ends.table import FRONT_ENDS
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.examples import DatasetFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, NoSettings) as job:
    dataset = DatasetFile(snakemake.input.dataset).load()
    features = job.part("front_end", FRONT_ENDS).apply(dataset, job.runtime)
    backbone = next(iter(job.planned.files.get("front_end", ())), "")
    DatasetFile(snakemake.output.features).save(features, job.origin(), backbone)
