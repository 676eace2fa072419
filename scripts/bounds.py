"""Evaluate the built-in bounds of one run."""

from collections.abc import Sequence

import numpy as np

from genbounds.certificates.claims import claim_row
from genbounds.certificates.premises import guaranteed
from genbounds.core.arrays import Row
from genbounds.core.margins import error_rate
from genbounds.measures.bounds import bound_quantity, bound_rows
from genbounds.measures.settings import BoundSettings
from genbounds.measures.terms import MEASURES
from genbounds.pipeline import stored
from genbounds.pipeline.running import running
from genbounds.pipeline.steps import stored_check, tell_withheld
from genbounds.task.risks import ERROR
from genbounds.task.units import Units

with running(BoundSettings) as job:
    measurement, checked = stored.measurement(job), stored_check(job)
    bounds = {name: MEASURES[name] for name in job.settings.bounds}
    rows: Sequence[Row] = bound_rows(bounds, measurement, job.settings)
    margins = measurement.test_margins if measurement else np.empty(0)
    error, test = error_rate(margins) if len(margins) else None, Units(ERROR, margins > 0)
    claims = [
        claim_row(
            bound_quantity(row["bound"], row["margin_rule"]) + "_guarantee",
            "guarantee",
            None
            if checked.objections or row["guarantee"] is None or not measurement
            else row["guarantee"] + len(checked.repeated) / measurement.norms.m,
            row["delta"],
            error,
            test,
        )
        for row in rows
        if job.settings.with_guarantee and bounds[row["bound"]].with_constants
    ]
    if measurement:
        rows = guaranteed(rows, checked, measurement.norms.m, margins)
        tell_withheld(job, rows)
    stored.save_rows(job, {"bounds": rows, "claims": claims})
