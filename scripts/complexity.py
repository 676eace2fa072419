"""Evaluate one group of complexity measures on one network."""

from importlib import import_module

from genbounds.measures.complexity.rows import measure_rows
from genbounds.measures.complexity.subject import subject_of
from genbounds.measures.settings import MeasureSettings
from genbounds.pipeline import stored
from genbounds.pipeline.running import running

with running(MeasureSettings) as job:
    checkpoint, sample = stored.checkpoint(job), stored.sample(job)
    # The group is imported by name, so that its key holds its own code and no other group's.
    (group,) = map(import_module, job.planned.modules)
    rows = measure_rows(group.MEASURES, subject_of(checkpoint, sample, job.settings, job.device))
    stored.save_rows(job, {"measures": rows})
