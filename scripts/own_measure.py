"""Evaluate a user's own measure on one network."""

from functools import cache, partial

from genbounds.core.usercode import UserObject
from genbounds.measures.own import OwnMeasure
from genbounds.measures.settings import MeasureSettings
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
        own = OwnMeasure(code.object, code.load(), checkpoint, sample, job.settings)
        rows = own.measure_rows(measurement, job.settings.seed)
    RowsFile(job.output).save({"measures": rows}, job.origin())
