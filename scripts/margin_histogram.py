"""Count one run's training and test margins in the same bins."""

from typing import TYPE_CHECKING

from genbounds.measures.margin_histogram import HistogramSettings, histogram_rows
from genbounds.pipeline.running import running
from genbounds.store.measurement import MeasurementFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, HistogramSettings) as job:
    measurement = MeasurementFile(snakemake.input.measured).load()
    rows = histogram_rows(measurement, job.settings.bins)
    RowsFile(snakemake.output.rows).save({"margin_histograms": rows}, job.origin())
