"""Take a trained network's margins, errors and norms, so that formulas need no weights."""

from functools import partial

from genbounds.measures.measurement import (
    curve_rows,
    measure_regression,
    measure_run,
    norms_rows,
    run_row,
)
from genbounds.pipeline import stored
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import risk_of
from genbounds.store.measurement import MeasurementFile
from genbounds.task.units import observed_risk

with running(NoSettings) as job:
    checkpoint = stored.checkpoint(job)
    given = checkpoint, stored.sample(job), stored.test_set(job), job.device
    if job.has("risk"):
        risk = risk_of(job)
        measurement, run = measure_regression(*given, partial(observed_risk, risk))
        run["risk"] = str(risk)
    else:
        run = run_row(checkpoint, measurement := measure_run(*given))
    run["checkpoint"] = job.planned.inputs["checkpoint"]
    norms, curves = norms_rows(measurement), curve_rows(checkpoint)
    file = MeasurementFile(job.output)
    file.save(measurement, {"runs": [run], "norms": norms, "curves": curves}, job.origin())
