"""Count one run's training and test margins in the same bins."""

from genbounds.measures.margin_histogram import HistogramSettings, histogram_rows
from genbounds.pipeline.running import running
from genbounds.store.measurement import MeasurementFile
from genbounds.store.rows import RowsFile

with running(HistogramSettings) as job:
    measurement = MeasurementFile(job.file("measured")).load()
    rows = histogram_rows(measurement, job.settings.bins)
    RowsFile(job.output).save({"margin_histograms": rows}, job.origin())
