"""Plan the norm-based margin bounds, built in or the user's own, and say what the report shows."""

import inspect
import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, field_validator

from genbounds.core.errors import suggestion
from genbounds.core.rounding import rounded
from genbounds.core.settings import OWN_CODE, Distinct, distinct, problem
from genbounds.measures.bounds import BoundRow, bound_quantity
from genbounds.measures.settings import BoundSettings, MarginOptions
from genbounds.measures.terms import MEASURES, CountingTerm, MarginTerm
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.measures import own_job, training_loss
from genbounds.pipeline.analyses.premises import premises
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.briefs import even, over_seeds, some_sizes
from genbounds.report.declarations import (
    TRAINED,
    Brief,
    Figure,
    Graded,
    Quantity,
    Table,
    Term,
    columns_of,
)
from genbounds.report.risks import about_errors, other_risk
from genbounds.report.tables import RUN, Tables, VariantTables
from genbounds.report.wording import (
    MIN_RUNS,
    MIN_SIZES,
    at_largest,
    first_of_largest,
    joined,
    trend,
)

if TYPE_CHECKING:
    from pandas import DataFrame


RULES = ("target", "none", "median", "best")
SYMBOLS = (
    "Wₖ is the matrix of layer k, of d; Zₖ its initial value; Δₖ = Wₖ − Zₖ; sₖ its spectral norm; "
    "h the largest width; and ρ the product of the activations' Lipschitz constants."
)
FOR_CLASSES = "The norm bounds are defined only for classes, so real targets have none."
FOR_ROWS = (
    "The norm bounds' theorems need independent rows, and these come in groups. So no guarantee "
    "is given, and the m in a term's formula is the number of rows."
)


def _at_first_rule(rows: "DataFrame") -> "DataFrame":
    """Keep each bound's rows at the first margin rule that gave it a value."""
    rows = rows.dropna(subset="value")
    order = rows["margin_rule"].map(RULES.index)
    return rows[order == order.groupby([rows["variant"], rows["bound"]]).transform("min")]


def _quantities(tables: Tables) -> Iterator[Quantity]:
    rows = tables.converged("bounds")
    yield Quantity(rows, [*map(bound_quantity, rows["bound"], rows["margin_rule"])], rows["value"])
    rows = rows[rows["margin_rule"] == "target"]
    yield Quantity(rows, [f"{bound}_times_b" for bound in rows["bound"]], rows["value_times_b"])
    rows = tables["bounds"][tables["bounds"]["bound"] == "vc_dimension"]
    yield Quantity(rows, "vc_capacity", (rows["value"] ** 2 * rows["m"]).round(), sloped=False)


def _graded(tables: Tables) -> Iterator[Graded]:
    rows = tables["bounds"].merge(tables["runs"][[*RUN, "test_error"]], on=RUN)
    names = list(map(bound_quantity, rows["bound"], rows["margin_rule"]))
    yield Graded(rows, names, rows["value"], False, TRAINED, rows["test_error"])
    names = [f"{name}_guarantee" for name in names]
    yield Graded(rows, names, rows["guarantee"], True, TRAINED, rows["test_error"])


def _findings(variant: VariantTables) -> Iterator[str]:
    if other_risk(variant.tables["runs"]):
        yield FOR_CLASSES
        return
    bounds, fits = variant.converged("bounds"), variant.slopes()
    error_falls = fits.loc["test_error"].ci_high < 0
    valued = bounds.dropna(subset="value")
    for bound, of_bound in bounds.groupby("bound", sort=False):
        rules = set(valued.loc[valued["bound"] == bound, "margin_rule"])
        rule = next((r for r in RULES if r in rules), None)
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
        # The guarantee holds for all γ at once, so the minimum is valid.
        best = first_of_largest(guaranteed)["guarantee"].min()
        yield (
            "Those terms omit constants and are not guarantees. With its constants, bartlett17 is "
            f"{rounded(best, 3, up=True)} for the largest size's first seed"
            f"{', which is vacuous' if best >= 1 else ''}."
        )
    elif variant.tables.has_groups:
        yield FOR_ROWS


def _answer(variant: VariantTables) -> Iterator[str]:
    rows, fits = _at_first_rule(variant.converged("bounds")), variant.slopes()
    if other_risk(variant.tables["runs"]):
        yield FOR_CLASSES
    if rows.empty:
        return
    rules = dict(zip(rows["bound"], rows["margin_rule"], strict=True))
    slopes = {bound: fits.loc[bound_quantity(bound, rule)] for bound, rule in rules.items()}
    rising = [bound for bound, fit in slopes.items() if fit.ci_low > 0]
    falling = [bound for bound, fit in slopes.items() if fit.ci_high < 0]
    if math.isnan(fits.loc["test_error"].ci_high):
        # Certificates need no trend, and answer by themselves.
        if "certificates" not in variant.tables:
            yield (
                f"There are too few runs to judge {joined(list(rules))}: a trend needs "
                f"{MIN_SIZES} sizes and {MIN_RUNS} runs."
            )
        return
    error_falls = fits.loc["test_error"].ci_high < 0
    if rising:
        verdict = f", so {'they do' if rising[1:] else 'it does'} not explain why the error falls"
        grow = "bounds {} grow" if rising[1:] else "bound {} grows"
        yield f"The {grow.format(joined(rising))} with the data{verdict if error_falls else ''}."
    if falling:
        fall = "bounds {} fall" if falling[1:] else "bound {} falls"
        verdict = ", as the error does" if error_falls else ""
        yield f"The {fall.format(joined(falling))} with the data{verdict}."
    if unclear := [bound for bound in rules if bound not in (*rising, *falling)]:
        yield f"There is no clear trend in {joined(unclear)}."


def _brief(tables: Tables) -> Brief:
    """List the test error and then each bound, with a column for each of a few sizes."""
    if other_risk(tables["runs"]):
        return Brief(["m"], {}, FOR_CLASSES)
    runs, rows = tables.converged("runs"), _at_first_rule(tables.converged("bounds"))
    sizes = some_sizes(runs["m"])
    groups: dict[str, list[list[str]]] = {}
    slopes = tables["slopes"].set_index(["variant", "quantity"])["slope"]
    for variant, own in runs.groupby("variant", sort=False):
        lines = {("Test error", "test_error"): own.groupby("m")["test_error"].mean()}
        mine = rows[rows["variant"] == variant]
        for (bound, rule), values in mine.groupby(["bound", "margin_rule"], sort=False):
            name = bound if rule in RULES[:2] else f"{bound} ({rule} γ)"
            lines[name, bound_quantity(bound, rule)] = values.groupby("m")["value"].mean()
        groups[variant] = []
        for (name, quantity), means in lines.items():
            cells = [name, *even(means.reindex(sizes).tolist())]
            if len(sizes) >= MIN_SIZES:
                slope = slopes.get((variant, quantity), math.nan)
                cells.append("–" if math.isnan(slope) else f"{slope:+.2f}")
            groups[variant].append(cells)
    heads = ["m", *(f"{m:,}" for m in sizes), *(["Slope"] if len(sizes) >= MIN_SIZES else [])]
    caption = "The test error and each bound's term, which omits constants and is no guarantee."
    caption = " ".join(filter(None, (caption, about_errors(tables), tables.has_groups * FOR_ROWS)))
    return Brief(heads, groups, caption + over_seeds(runs), left=1)


def _terms(tables: Tables) -> Iterator[Term]:
    if other_risk(tables["runs"]):
        yield Term("Norm bounds", FOR_CLASSES)
        return
    if tables.has_groups:
        yield Term("Norm bounds", FOR_ROWS)
    yield Term(
        "Margin γ",
        "By how much the right class's output beats the next. γ is the target that training aims "
        "at, the median over the training examples, or the best for the bound.",
    )
    measures = {name: MEASURES.get(name) for name in tables["bounds"]["bound"].unique()}
    for name, measure in measures.items():
        if isinstance(measure, MarginTerm | CountingTerm):
            formula, _, source = (inspect.getdoc(measure.formula) or "").partition("\n\n")
            claim, whole = (
                ("the share of training margins up to γ, plus C/(γ√m)", "C")
                if measure.takes_margin
                else ("the training error plus √(N/m)", "N")
            )
            claim = f"Up to constants and logarithms, the test error is at most {claim}."
            yield Term(name, claim, f"{whole} = {formula}", source)
        else:
            yield Term(name, "Your own function. genbounds claims nothing for it.")
    if any(isinstance(measure, MarginTerm) for measure in measures.values()):
        yield Term("Symbols", SYMBOLS)


BOUNDS = Table(
    "bounds",
    columns_of(BoundRow),
    position=10,
    quantities=_quantities,
    graded=_graded,
    findings=_findings,
    answer=_answer,
    brief=_brief,
    terms=_terms,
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
    at_snapshots = takes_targets = True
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
            # The theorem is about the error on independent rows.
            is_covered = run.independent and run.risk.has_classes and not run.is_grouped
            settings = BoundSettings(
                **shared, delta=self.delta, bounds=built_in, with_guarantee=is_covered
            )
            has_guarantee = is_covered and any(MEASURES[k].with_constants for k in built_in)
            checks = premises(run, self.key, 0, run.checkpoint) if has_guarantee else {}
            jobs.append(run.add("bounds", settings, {"measured": run.measured} | checks))
        for bound in self.bounds:
            if bound not in MEASURES and not run.risk.has_classes:
                message = f"{bound} would get margins, which only classes have. Remove it."
                raise run.refusal("analyses.margin_bounds.bounds", message)
            if bound not in MEASURES:
                part = run.own_measure("analyses.margin_bounds.bounds", bound)
                settings = BoundSettings(**shared, **training_loss(run))
                jobs.append(own_job(run, settings, part, passes=0))
        return jobs

    def figures_for(self, run: Run) -> list[Figure]:
        if not run.risk.has_classes:
            return []
        rules: set[str] = set(self.margin_rules)
        if not (self.gamma or run.study.train.stop.margin):
            rules.discard("target")
        if not all(bound in MEASURES and MEASURES[bound].takes_margin for bound in self.bounds):
            rules.add("target")  # Its figure also shows the bounds that take no margin.
        return [BY_RULE[rule] for rule in rules]
