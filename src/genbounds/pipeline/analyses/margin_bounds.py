"""Plan the norm-based margin bounds, built in or the user's own."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from genbounds.core.errors import suggestion
from genbounds.core.settings import OWN_CODE, Distinct, distinct, problem
from genbounds.measures.bounds import BoundRow
from genbounds.measures.settings import BoundSettings, MarginOptions
from genbounds.measures.terms import MEASURES
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.measures import own_job, training_loss
from genbounds.pipeline.analyses.premises import premises
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report import about_bounds
from genbounds.report.declarations import Figure, Table, columns_of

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
BY_RULE = {
    "target": Figure(
        "bounds", "Bounds", "bounds", position=40, drawn_by="growth:bounds", main=True
    ),
    "median": Figure(
        "bounds_median",
        "Bounds at the median margin",
        "bounds",
        position=50,
        drawn_by="growth:bounds_median",
        main=True,
    ),
    "best": Figure(
        "bounds_best",
        "Bounds at the best margin",
        "bounds",
        position=60,
        drawn_by="growth:bounds_best",
    ),
}


class MarginBounds(MarginOptions, Analysis):
    """Norm-based bounds, in `bounds.csv`."""

    key = "margin_bounds"
    at_snapshots = True
    tables = (BOUNDS,)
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
            settings = BoundSettings(
                **shared, delta=self.delta, bounds=built_in, with_guarantee=run.independent
            )
            has_guarantee = run.independent and any(MEASURES[k].with_constants for k in built_in)
            checks = premises(run, self.key, 0, run.checkpoint) if has_guarantee else {}
            jobs.append(run.add("bounds", settings, {"measured": run.measured} | checks))
        for bound in self.bounds:
            if bound not in MEASURES:
                part = run.own_measure("analyses.margin_bounds.bounds", bound)
                settings = BoundSettings(**shared, **training_loss(run))
                jobs.append(own_job(run, "own_bound", settings, part, passes=0))
        return jobs

    def figures_for(self, run: Run) -> list[Figure]:
        rules: set[str] = set(self.margin_rules)
        if not (self.gamma or run.study.train.stop.margin):
            rules.discard("target")
        if not all(bound in MEASURES and MEASURES[bound].takes_margin for bound in self.bounds):
            rules.add("target")  # Its figure also shows the bounds that take no margin.
        return [BY_RULE[rule] for rule in rules]
