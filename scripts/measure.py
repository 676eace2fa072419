"""Take a trained network's margins, errors and norms, so that formulas need no weights."""

from functools import partial

import numpy as np

from genbounds.certificates.listed_rows import doubts_about_rows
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
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.measurement import MeasurementFile
from genbounds.task.units import observed_risk

TOKEN_ROWS = 4096  # A language model's training loss is shown from about so many rows.

with running(NoSettings) as job:
    checkpoint, sample, test = stored.checkpoint(job), stored.sample(job), stored.test_set(job)
    risk = risk_of(job)
    if job.has("lists_rows") and not checkpoint.diverged:
        dataset = DatasetFile(job.file("dataset")).load()
        assert dataset.train is not None
        listed = SampleFile(job.file("sample")).array("indices")
        others = dataset.drawn(np.setdiff1d(np.arange(dataset.train.draws), listed))
        predict = checkpoint.network.predictor(job.device)
        job.warn(doubts_about_rows(predict, risk, sample, others, test))
    if risk.answers == "tokens" and len(sample.y) > TOKEN_ROWS:
        sample = sample.first(1 + sample.draws * TOKEN_ROWS // len(sample.y))
    given = checkpoint, sample, test, job.device
    if job.has("risk"):
        measurement, run = measure_regression(*given, partial(observed_risk, risk))
        run["risk"] = str(risk)
    else:
        run = run_row(checkpoint, measurement := measure_run(*given))
    run["checkpoint"] = job.planned.inputs["checkpoint"]
    norms, curves = norms_rows(measurement), curve_rows(checkpoint)
    file = MeasurementFile(job.output)
    file.save(measurement, {"runs": [run], "norms": norms, "curves": curves}, job.origin())
