"""Evaluate the built-in bounds of one run."""

from typing import TYPE_CHECKING

from genbounds.measures.bounds import BoundSettings, bound_rows
from genbounds.measures.terms import MEASURES
from genbounds.pipeline.running import running
from genbounds.store.measurement import MeasurementFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, BoundSettings) as job:
    measurement = MeasurementFile(snakemake.input.measured).load()
    rows = bound_rows(
        {name: MEASURES[name] for name in job.settings.bounds}, measurement, job.settings
    )
    RowsFile(snakemake.output.rows).save({"bounds": rows}, job.origin())
