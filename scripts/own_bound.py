"""Evaluate a user's own bound on one run's weights."""

from functools import cache, partial

from genbounds.core.usercode import UserObject
from genbounds.measures.bounds import BoundSettings
from genbounds.measures.own import own_bound_rows
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.measurement import MeasurementFile
from genbounds.store.rows import RowsFile

with running(BoundSettings) as job:
    checkpoint = CheckpointFile(job.file("checkpoint")).load(job.part("model", ARCHITECTURES))
    measurement = MeasurementFile(job.file("measured")).load()
    sample = cache(partial(SampleFile(job.file("sample")).load, job.file_if_any("dataset")))
    rows = own_bound_rows(
        job.part_as("bound", UserObject), checkpoint, sample, measurement, job.settings
    )
    RowsFile(job.output).save({"bounds": rows}, job.origin())
