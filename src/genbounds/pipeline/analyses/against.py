"""Draw quantities against a numeric setting. They come from the study's tables, so no job runs."""

import math

from genbounds.core.errors import suggestion
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report import against
from genbounds.report.declarations import Derived, Figure, StudyFacts, Table
from genbounds.report.tables import Tables


def _rows(tables: Tables, facts: StudyFacts) -> Derived:
    return against.against_rows(tables, **facts.chosen["against"])


TABLE = Table(
    "against",
    ("setting", "at", "line", "quantity", "value", "note"),
    position=982,
    derive=_rows,
    warnings=against.warnings,
    summary=against.summary,
    brief=against.brief,
)


class Against(Analysis):
    """The training error, the test error and other quantities along one numeric setting, in
    `against.csv` and a figure. The page names each peak and dip."""

    key = "against"
    takes_targets = shapes_tables = streams = True
    tables = (TABLE,)
    figures = (Figure(key, "Along one setting", position=5, drawn_in="growth", main=True),)

    setting: str
    """A swept setting, a manifest's column, `m` or `parameters`. A list counts as its largest entry
    or, if those coincide, as its length."""
    quantities: list[str] | None = None
    """Names in `slopes.csv` or `measures.csv`, or `output_bias`. By default the study's bounds."""

    def jobs(self, run: Run) -> list[Job]:
        key, swept = "analyses.against.setting", run.context.swept
        if self.setting not in (known := [*swept, *against.OF_RUNS]):
            hint = suggestion(self.setting, known)
            raise run.refusal(key, f"{self.setting!r} is not swept. {hint}")
        if math.isnan(against.as_number(value := swept.get(self.setting, 0))):
            raise run.refusal(key, f"{self.setting} has the value {value}, which is no number.")
        return []
