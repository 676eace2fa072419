"""Evaluate a user's own measure on one network."""

from functools import cache, partial
from typing import TYPE_CHECKING

from genbounds.core.usercode import UserObject
from genbounds.measures.complexity.rows import MeasureSettings
from genbounds.measures.own import own_measure_rows
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.measurement import MeasurementFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, MeasureSettings) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    measurement = MeasurementFile(snakemake.input.measured).load()
    sample = cache(partial(SampleFile(snakemake.input.sample).load, snakemake.input.dataset))
    code = job.part_as("bound", UserObject)
    with code.reporting_errors():
        rows = own_measure_rows(
            code.object, code.load(), checkpoint, sample, measurement, job.settings
        )
    RowsFile(snakemake.output.rows).save({"measures": rows}, job.origin())
