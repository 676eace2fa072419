"""Evaluate a user's own measure on one network."""

from functools import cache, partial

from genbounds.core.usercode import UserObject
from genbounds.measures.complexity.rows import MeasureSettings
from genbounds.measures.own import own_measure_rows
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.measurement import MeasurementFile
from genbounds.store.rows import RowsFile

with running(MeasureSettings) as job:
    checkpoint = CheckpointFile(job.file("checkpoint")).load(job.part("model", ARCHITECTURES))
    measurement = MeasurementFile(job.file("measured")).load()
    sample = cache(partial(SampleFile(job.file("sample")).load, job.file_if_any("dataset")))
    code = job.part_as("bound", UserObject)
    with code.reporting_errors():
        rows = own_measure_rows(
            code.object, code.load(), checkpoint, sample, measurement, job.settings
        )
    RowsFile(job.output).save({"measures": rows}, job.origin())
