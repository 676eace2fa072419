"""Take a trained network's margins, errors and norms, so that formulas need no weights."""

from genbounds.measures.measurement import curve_rows, measure_run, norms_rows, run_row
from genbounds.pipeline import stored
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.measurement import MeasurementFile

with running(NoSettings) as job:
    checkpoint = stored.checkpoint(job)
    measurement = measure_run(checkpoint, stored.sample(job), stored.test_set(job), job.device)
    run = run_row(checkpoint, measurement)
    run["checkpoint"] = job.planned.inputs["checkpoint"]
    norms, curves = norms_rows(measurement), curve_rows(checkpoint)
    file = MeasurementFile(job.output)
    file.save(measurement, {"runs": [run], "norms": norms, "curves": curves}, job.origin())
