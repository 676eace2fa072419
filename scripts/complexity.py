"""Evaluate one group of complexity measures on one network."""

from importlib import import_module

from genbounds.measures.complexity.rows import measure_rows
from genbounds.measures.complexity.subject import subject_of
from genbounds.measures.settings import MeasureSettings
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.rows import RowsFile

with running(MeasureSettings) as job:
    checkpoint = CheckpointFile(job.file("checkpoint")).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    # The group is imported by name, so that its key holds its own code and no other group's.
    (group,) = map(import_module, job.planned.modules)
    rows = measure_rows(group.MEASURES, subject_of(checkpoint, sample, job.settings, job.device))
    RowsFile(job.output).save({"measures": rows}, job.origin())
