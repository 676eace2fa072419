"""Evaluate the built-in bounds of one run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from genbounds.certificates.premises import guaranteed
from genbounds.core.arrays import Row
from genbounds.measures.bounds import BoundSettings, bound_rows
from genbounds.measures.terms import MEASURES
from genbounds.pipeline.concluding import checked_for, tell_withheld
from genbounds.pipeline.running import running
from genbounds.store.measurement import MeasurementFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, BoundSettings) as job:
    measurement = MeasurementFile(snakemake.input.measured).load()
    rows: Sequence[Row] = bound_rows(
        {name: MEASURES[name] for name in job.settings.bounds}, measurement, job.settings
    )
    if measurement:
        rows = guaranteed(rows, checked_for(job), measurement.norms.m, measurement.test_margins)
        tell_withheld(job, rows)
    RowsFile(snakemake.output.rows).save({"bounds": rows}, job.origin())
