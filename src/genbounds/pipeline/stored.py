"""Load a running job's inputs by their roles, and save its rows."""

from typing import Any

from genbounds.core.arrays import Examples
from genbounds.measures.measurement import Measurement
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.network import Checkpoint
from genbounds.pipeline.running import RunningJob
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.measurement import MeasurementFile
from genbounds.store.rows import RowsByTable, RowsFile


def checkpoint(job: RunningJob[Any], role: str = "checkpoint") -> Checkpoint:
    return CheckpointFile(job.file(role)).load(job.part("model", ARCHITECTURES))


def sample(job: RunningJob[Any], role: str = "sample") -> Examples:
    return SampleFile(job.file(role)).load(job.file_if_any("dataset"))


def test_set(job: RunningJob[Any]) -> Examples:
    return DatasetFile(job.file("dataset")).test_set()


def measurement(job: RunningJob[Any]) -> Measurement | None:
    return MeasurementFile(job.file("measured")).load()


def save_rows(job: RunningJob[Any], rows: RowsByTable) -> None:
    RowsFile(job.output).save(rows, job.origin())
