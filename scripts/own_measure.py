"""Evaluate a user's own function on one network, as a bound or as a complexity measure."""

from collections.abc import Sequence
from functools import cache, partial

from genbounds.certificates.claims import claim_row
from genbounds.core.arrays import Row
from genbounds.core.usercode import UserObject
from genbounds.measures.bounds import bound_quantity, bound_rows
from genbounds.measures.own import OwnMeasure
from genbounds.measures.settings import BoundSettings, MeasureSettings
from genbounds.pipeline import stored
from genbounds.pipeline.running import running
from genbounds.pipeline.steps import risk_of
from genbounds.store.rows import RowsByTable
from genbounds.task.units import Units

with running(MeasureSettings) as job:
    checkpoint, measurement = stored.checkpoint(job), stored.measurement(job)
    code, sample = job.part_as("bound", UserObject), cache(partial(stored.sample, job))
    rows: Sequence[Row]
    with code.reporting_errors():
        own = OwnMeasure(code.object, code.load(), checkpoint, sample, job.settings)
        if job.has("margin_rules"):
            rows = bound_rows({own.name: own}, measurement, job.settings_as(BoundSettings))
            table, names = "bounds", [bound_quantity(own.name, k["margin_rule"]) for k in rows]
        else:
            rows = own.measure_rows(measurement, job.settings.seed)
            table, names = "measures", [own.name]
    tables: RowsByTable = {table: rows}
    if own.claims:
        examples, observed = stored.test_set(job), None
        test = Units.of(risk_of(job), examples)
        if measurement:
            outputs = checkpoint.network.predictor()(examples.x)
            observed = test.mean(test.risk.losses(outputs, examples.y))
        claims = [
            claim_row(name, "own", row["value"], job.settings.delta, observed, test)
            for name, row in zip(names, rows, strict=True)
        ]
        tables = {table: rows, "claims": claims}
    stored.save_rows(job, tables)
