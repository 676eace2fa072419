"""Evaluate a user's own function on one network, as a bound or as a complexity measure."""

from functools import cache, partial

from genbounds.core.usercode import UserObject
from genbounds.measures.bounds import bound_rows
from genbounds.measures.own import OwnMeasure
from genbounds.measures.settings import BoundSettings, TrainingLoss
from genbounds.pipeline import stored
from genbounds.pipeline.running import running
from genbounds.store.rows import RowsByTable

with running(TrainingLoss) as job:
    checkpoint, measurement = stored.checkpoint(job), stored.measurement(job)
    code, sample = job.part_as("bound", UserObject), cache(partial(stored.sample, job))
    rows: RowsByTable
    with code.reporting_errors():
        own = OwnMeasure(code.object, code.load(), checkpoint, sample, job.settings)
        if job.has("margin_rules"):
            settings = job.settings_as(BoundSettings)
            rows = {"bounds": bound_rows({own.name: own}, measurement, settings)}
        else:
            rows = {"measures": own.measure_rows(measurement, job.planned.settings["seed"])}
    stored.save_rows(job, rows)
