"""Norm-based margin bounds, built in or the user's own."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, field_validator

from genbounds.core.errors import suggestion
from genbounds.core.rounding import rounded
from genbounds.measures.bounds import BoundRow, BoundSettings, MarginRule, bound_quantity
from genbounds.measures.terms import MEASURES
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.job_maker import Part
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.run import Run
from genbounds.pipeline.settings.base import OWN_CODE, Distinct, OpenShare, Positive, problem
from genbounds.report.declarations import TRAINED, Figure, Graded, Quantity, Table, columns_of
from genbounds.report.wording import at_largest, first_of_largest, trend

if TYPE_CHECKING:
    from genbounds.report.tables import Tables, VariantTables


def _quantities(tables: "Tables") -> Iterator[Quantity]:
    rows = tables.converged("bounds")
    yield Quantity(rows, [*map(bound_quantity, rows["bound"], rows["margin_rule"])], rows["value"])
    rows = rows[rows["margin_rule"] == "target"]
    yield Quantity(rows, [f"{bound}_times_b" for bound in rows["bound"]], rows["value_times_b"])
    rows = tables["bounds"][tables["bounds"]["bound"] == "vc_dimension"]
    yield Quantity(rows, "vc_capacity", (rows["value"] ** 2 * rows["m"]).round(), sloped=False)


def _graded(tables: "Tables") -> Iterator[Graded]:
    run = ["variant", "m", "seed"]
    rows = tables["bounds"].merge(tables["runs"][[*run, "test_error"]], on=run)
    names = list(map(bound_quantity, rows["bound"], rows["margin_rule"]))
    yield Graded(rows, names, rows["value"], False, TRAINED, rows["test_error"])
    names = [f"{name}_guarantee" for name in names]
    yield Graded(rows, names, rows["guarantee"], True, TRAINED, rows["test_error"])


def _findings(variant: "VariantTables") -> Iterator[str]:
    bounds, fits = variant.converged("bounds"), variant.slopes()
    error_falls = fits.loc["test_error"].ci_high < 0
    valued = bounds.dropna(subset="value")
    for bound, of_bound in bounds.groupby("bound", sort=False):
        rules = set(valued.loc[valued["bound"] == bound, "margin_rule"])
        rule = next((r for r in ("target", "none", "median", "best") if r in rules), None)
        if rule is None:
            yield f"{bound} has no value: {of_bound['note'].iloc[0]}."
            continue
        fit = fits.loc[bound_quantity(bound, rule)]
        last = at_largest(valued[(valued["bound"] == bound) & (valued["margin_rule"] == rule)])
        sentence = bound if rule == "none" else f"At the {rule} margin, {bound}"
        if not math.isnan(fit.slope):
            sentence += f" {trend(fit)}, and"
        sentence += f" is {rounded(last.value, 3)} at m = {last.m:,.0f}."
        if error_falls and fit.ci_low > 0:
            sentence += " It moves against the test error, so it does not explain it."
        elif error_falls and fit.ci_high < 0:
            sentence += " It moves the same way as the test error."
        yield sentence
    if not (guaranteed := bounds.dropna(subset="guarantee")).empty:
        best = first_of_largest(guaranteed)["guarantee"].min()  # holds for all γ at once
        yield (
            "Those terms omit constants and are not guarantees. With its constants, bartlett17 is "
            f"{rounded(best, 3, up=True)} for the largest size's first seed"
            f"{', which is vacuous' if best >= 1 else ''}."
        )


BOUNDS = Table(
    "bounds",
    columns_of(BoundRow),
    position=10,
    quantities=_quantities,
    graded=_graded,
    findings=_findings,
)
BY_RULE = {
    "target": Figure("bounds", "Bounds", "bounds", position=40, drawn_by="growth:bounds"),
    "median": Figure(
        "bounds_median",
        "Bounds at the median margin",
        "bounds",
        position=50,
        drawn_by="growth:bounds_median",
    ),
    "best": Figure(
        "bounds_best",
        "Bounds at the best margin",
        "bounds",
        position=60,
        drawn_by="growth:bounds_best",
    ),
}


class MarginBounds(Analysis):
    """Norm-based bounds, in `bounds.csv`."""

    key = "margin_bounds"
    tables = (BOUNDS,)
    figures = (*BY_RULE.values(),)

    bounds: Annotated[list[str], Field(min_length=1), Distinct] = Field(
        ["bartlett17", "neyshabur18", "neyshabur19"],
        description=f"Any of `{'`, `'.join(MEASURES)}` and `file.py:name`.",
    )
    margin_rules: Annotated[list[MarginRule], Field(min_length=1), Distinct] = Field(
        ["median", "target"]
    )
    """γ is the target margin, the median training margin, or the best on a grid."""
    gamma: Positive | None = None
    """The target margin. By default, `train.stop.margin`."""
    delta: OpenShare = 0.05
    """The failure probability of the column `guarantee`."""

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
        rules, target = self.margin_rules, self.gamma or run.study.train.stop.margin
        jobs = []
        if built_in := [bound for bound in self.bounds if bound in MEASURES]:
            settings = BoundSettings(
                rules, target, self.delta if run.independent else None, built_in
            )
            jobs.append(run.add("bounds", settings, {"measured": run.measured}))
        for bound in self.bounds:
            if bound not in MEASURES:
                code, contents = run.own_code("analyses.margin_bounds.bounds", bound)
                parts = [run.model, Part("bound", hashed_form(code), contents)]
                inputs = run.training_data | {
                    "measured": run.measured,
                    "checkpoint": run.checkpoint,
                }
                train = run.study.train
                loss = "logistic" if run.facts.outputs == 1 else "softmax_ce"
                settings = BoundSettings(
                    rules,
                    target,
                    loss=loss if run.entry else train.loss,
                    loss_bound=train.loss_bound,
                )
                jobs.append(run.add("own_bound", settings, inputs, run.scoring_cost(0), parts))
        return jobs

    def figures_for(self, run: Run) -> list[Figure]:
        rules: set[str] = set(self.margin_rules)
        if not all(bound in MEASURES and MEASURES[bound].takes_margin for bound in self.bounds):
            rules.add("target")  # its figure also shows the bounds that take no margin
        return [BY_RULE[rule] for rule in rules]
