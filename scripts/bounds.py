"""Evaluate the built-in bounds of one run."""

from collections.abc import Sequence

from genbounds.certificates.premises import guaranteed
from genbounds.core.arrays import Row
from genbounds.measures.bounds import bound_rows
from genbounds.measures.settings import BoundSettings
from genbounds.measures.terms import MEASURES
from genbounds.pipeline import stored
from genbounds.pipeline.running import running
from genbounds.pipeline.steps import stored_check, tell_withheld

with running(BoundSettings) as job:
    measurement = stored.measurement(job)
    bounds = {name: MEASURES[name] for name in job.settings.bounds}
    rows: Sequence[Row] = bound_rows(bounds, measurement, job.settings)
    if measurement:
        rows = guaranteed(rows, stored_check(job), measurement.norms.m, measurement.test_margins)
        tell_withheld(job, rows)
    stored.save_rows(job, {"bounds": rows})
