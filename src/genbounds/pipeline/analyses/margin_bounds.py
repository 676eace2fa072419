"""Plan the norm-based margin bounds, built in or the user's own."""

from functools import partial
from typing import Annotated, Any

from pydantic import Field, field_validator

from genbounds.core.errors import suggestion
from genbounds.core.settings import OWN_CODE, Distinct, distinct, problem
from genbounds.measures.bounds import BoundRow
from genbounds.measures.own import OF_CLASSES
from genbounds.measures.settings import BoundSettings, MarginOptions
from genbounds.measures.terms import MEASURES
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.measures import own_job, training_loss
from genbounds.pipeline.analyses.premises import premises
from genbounds.pipeline.analyses.validity import TRIAL
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report import about_bounds
from genbounds.report.declarations import (
    Figure,
    Table,
    columns_of,
)

BOUNDS = Table(
    "bounds",
    columns_of(BoundRow),
    position=10,
    quantities=about_bounds.quantities,
    graded=about_bounds.graded,
    findings=about_bounds.findings,
    answer=about_bounds.answer,
    brief=about_bounds.brief,
    terms=about_bounds.terms,
)
_figure = partial(Figure, table="bounds", drawn_in="growth")
BY_RULE = {
    "target": _figure("bounds", "Bounds", position=40, main=True),
    "median": _figure("bounds_median", "Bounds at the median margin", position=50, main=True),
    "best": _figure("bounds_best", "Bounds at the best margin", position=60),
}


class MarginBounds(MarginOptions, Analysis):
    """Norm-based bounds, in `bounds.csv`."""

    key = "margin_bounds"
    at_snapshots = takes_targets = streams = True
    tables = (BOUNDS, *TRIAL)
    figures = (*BY_RULE.values(),)

    bounds: Annotated[list[str], Field(min_length=1), Distinct] = Field(
        ["bartlett17", "neyshabur18", "neyshabur19"],
        description=f"Any of `{'`, `'.join(MEASURES)}` and `file.py:name`.",
    )

    _sorted_rules = field_validator("margin_rules")(distinct)

    @field_validator("bounds")
    @classmethod
    def _known(cls, bounds: list[str]) -> list[str]:
        own = [match["name"] for match in map(OWN_CODE.fullmatch, bounds) if match]
        for bound in bounds:
            if bound not in MEASURES and not OWN_CODE.fullmatch(bound):
                hint = suggestion(bound, [*MEASURES, "file.py:name"])
                raise problem(f"{bound!r} is unknown. {hint}")
        for name in own:
            if name in MEASURES or own.count(name) > 1:
                raise problem(f"two bounds are called {name}. Rename your function.")
        return bounds

    def jobs(self, run: Run) -> list[Job]:
        shared: dict[str, Any] = {
            "margin_rules": self.margin_rules,
            "gamma": self.gamma or run.study.train.stop.margin,
        }
        jobs = []
        if built_in := [bound for bound in self.bounds if bound in MEASURES]:
            # The theorem is about the error on independent rows.
            is_covered = run.independent and run.risk.has_classes and not run.is_grouped
            settings = BoundSettings(
                **shared, delta=self.delta, bounds=built_in, with_guarantee=is_covered
            )
            has_guarantee = is_covered and any(MEASURES[k].with_constants for k in built_in)
            checks = premises(run, self.key, 0, run.checkpoint) if has_guarantee else {}
            jobs.append(run.add("bounds", settings, {"measured": run.measured} | checks))
        for bound in (bound for bound in self.bounds if bound not in MEASURES):
            part, asks = run.own_measure("analyses.margin_bounds.bounds", bound)
            if not run.risk.has_classes and any(name in asks for name in OF_CLASSES):
                message = f"{bound} asks for margins, which only classes have. Remove it."
                raise run.refusal("analyses.margin_bounds.bounds", message)
            claim: dict[str, Any] = {"delta": self.delta} if "delta" in asks else {}
            settings = BoundSettings(**shared, **claim, **training_loss(run))
            jobs.append(own_job(run, settings, part, bool(claim), passes=0))
        return jobs

    def figures_for(self, run: Run) -> list[Figure]:
        if not run.risk.has_classes:
            return [] if set(self.bounds) <= set(MEASURES) else [BY_RULE["target"]]
        rules: set[str] = set(self.margin_rules)
        if not (self.gamma or run.study.train.stop.margin):
            rules.discard("target")
        if not all(bound in MEASURES and MEASURES[bound].takes_margin for bound in self.bounds):
            rules.add("target")  # Its figure also shows the bounds that take no margin.
        return [BY_RULE[rule] for rule in rules]
