"""Count one run's training and test margins in the same bins."""

from genbounds.measures.measurement import histogram_rows
from genbounds.pipeline import stored
from genbounds.pipeline.running import NoSettings, running

with running(NoSettings) as job:
    rows = histogram_rows(stored.measurement(job), job.planned.settings["bins"])
    stored.save_rows(job, {"margin_histograms": rows})
