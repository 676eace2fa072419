"""Declare what every study has: its runs, their norms and learning curves, and the slopes in m."""

import math
from collections.abc import Iterator

from genbounds.core.rounding import rounded
from genbounds.measures.measurement import CurveRow, NormsRow, RunRow
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.briefs import averaged, even, fixed, listed
from genbounds.report.declarations import (
    Brief,
    Derived,
    Figure,
    Quantity,
    StudyFacts,
    Table,
    Term,
    columns_of,
)
from genbounds.report.risks import about_errors, counted, error_name, other_risk
from genbounds.report.tables import Tables, VariantTables, variant_label
from genbounds.report.wording import trend

BOUND_QUANTITIES = ("certificate", "private_bound", "hold_out")
MAX_NAMED = 8
UNFITTED = 0.2  # A run with a higher training error did not fit its data.


def _errors(tables: Tables) -> Iterator[Quantity]:
    runs = tables.converged("runs")
    yield Quantity(runs, "test_error", runs["test_error"])
    for column in ("train_error", "parameters"):
        yield Quantity(runs, column, runs[column], sloped=False)


def _norms(tables: Tables) -> Iterator[Quantity]:
    runs, norms = tables.converged("runs"), tables.converged("norms")
    yield Quantity(runs, "distance_from_init", runs["distance_from_init"])
    yield Quantity(norms, [f"spectral_layer{k}" for k in norms["layer"]], norms["spectral"])


def _failed_runs(tables: Tables) -> Iterator[str]:
    runs = tables["runs"]
    for status, what in (("max_epochs", "reached max_epochs"), ("diverged", "diverged")):
        failed = runs[runs["status"] == status]
        names = [
            ", ".join(filter(None, (f"m={run.m}", f"seed={run.seed}", run.variant)))
            for run in failed.head(MAX_NAMED).itertuples()
        ]
        if len(failed) > MAX_NAMED:
            names.append("…")
        if names:
            yield (
                f"{len(failed)} of {len(runs)} runs {what}, and did not converge. Slopes and "
                f"findings leave them out: {'; '.join(names)}."
            )


def _number(tables: Tables, error: float) -> str:
    """A target's units may be of any size, so there the digits count and not the decimals."""
    return rounded(error, 3) if other_risk(tables["runs"]) else fixed(error, 3)


def _test_error(variant: VariantTables) -> Iterator[str]:
    runs, tables = variant.converged("runs"), variant.tables
    if not other_risk(runs) and len(unfitted := runs[runs["train_error"] > UNFITTED]):
        yield (
            f"{len(unfitted)} of {len(runs)} runs met their stopping rule and did not fit their "
            f"data: the training error is up to {unfitted['train_error'].max():.3f}. They count as "
            "converged, and enter the slopes."
        )
    means = runs.groupby("m")["test_error"].mean()
    sizes = sorted({*means.index[[0, -1]]})
    ends = " and ".join(f"{_number(tables, means[m])} at m = {m:,}" for m in sizes)
    fit = variant.slopes().loc["test_error"]
    if math.isnan(fit.slope):
        yield f"The test {error_name(tables)} is {ends}."
    else:
        yield f"The test {error_name(tables)} {trend(fit)}: it is {ends}."


def _answer(variant: VariantTables) -> Iterator[str]:
    means = variant.converged("runs").groupby("m")["test_error"].mean()
    tables, sizes = variant.tables, means.index
    errors, name = [_number(tables, mean) for mean in means], f"test {error_name(tables)}"
    draws = counted(tables)
    units = f", {risk.units}" if (risk := other_risk(tables["runs"])) and risk.units else ""
    if means.empty:
        yield "No run converged."
    elif len(means) == 1:
        has = f" has the {name}" if name == "test error" else f"'s {name} is"
        yield f"Trained on {sizes[0]:,} {draws}, the network{has} {errors[0]}{units}."
    elif len(set(errors)) == 1:
        yield f"The {name} is {errors[0]} at every size{units}."
    else:
        yield (
            f"From {sizes[0]:,} to {sizes[-1]:,} training {draws}, the {name} goes from "
            f"{errors[0]} to {errors[-1]}{units}."
        )


def _brief(tables: Tables) -> Brief:
    heads = {"train_error": "Training error", "test_error": "Test error", "epochs": "Epochs"}
    heads |= {"median_margin": "Median margin", "distance_from_init": "Distance from start"}
    caption = f"The networks that converged. {about_errors(tables)}".strip()
    return averaged(tables.converged("runs"), heads, caption)


def _slopes_brief(tables: Tables) -> Brief:
    heads = {"quantity": "Quantity", "slope": "Slope in m", "ci_low": "95% from", "ci_high": "to"}
    rows = tables["slopes"].dropna(subset="slope")
    caption = f"Slopes of log value on log m. {about_errors(tables)}".strip()
    if "certificates" in tables and (risk := other_risk(tables["certificates"])):
        caption += f" Certificates and the stochastic network's errors are the {risk.name}."
    turning = {"turns_at": "Peaks at", "dips_at": "Dips at"}
    if turning := {name: head for name, head in turning.items() if rows[name].notna().any()}:
        caption += " One slope does not describe a quantity that turns."
    return listed(rows, heads | turning | {"points": "Runs"}, caption)


def _published_brief(tables: Tables) -> Brief:
    rows, heads = tables["published"], {"quantity": "Quantity", "m": "m"}
    cells = {
        column: [
            even([value], up=quantity in BOUND_QUANTITIES)[0]
            for quantity, value in zip(rows["quantity"], rows[column].astype(float), strict=True)
        ]
        for column in ("published", "obtained")
    }
    heads |= {"published": "Published", "obtained": "Obtained"}
    return listed(rows.assign(**cells), heads, "Obtained figures are means over seeds.")


def _terms(tables: Tables) -> Iterator[Term]:
    draws = "groups, each with all its rows" if tables.has_groups else counted(tables)
    yield Term("m", f"The number of training {draws}. A seed fixes them and the initial weights.")
    if errors := about_errors(tables):
        yield Term("Training and test error", errors)
    yield Term(
        "Generalization gap",
        "The test error, on new examples, less the training error. A bound explains generalization "
        "if it is small, and moves as the gap does.",
    )
    if tables["runs"]["m"].nunique() > 1:
        yield Term("Slope", "The power of m that fits best: −0.5 halves with four times the data.")


def _slopes(tables: Tables, facts: StudyFacts) -> Derived:
    from genbounds.report.slopes import slope_rows  # Planning is spared the import of SciPy.

    return Derived(tables.sweep, slope_rows(tables))


def _published(tables: Tables, facts: StudyFacts) -> Derived:
    """Set each published figure beside the mean over the seeds that converged."""
    values, rows = tables.quantities(only_sloped=False), []
    means = values.groupby(["variant", "quantity", "m"])["value"].mean().to_dict()
    for swept, point in facts.published:
        obtained = means.get((variant_label(swept), point["quantity"], point["m"]))
        rows.append(swept | point | {"obtained": obtained})
    return Derived(["m", *tables.sweep], rows)


SLOPE_COLUMNS = (
    *("quantity", "slope", "ci_low", "ci_high", "intercept", "points", "note"),
    *("turns_at", "dips_at", "slope_after"),
)
PUBLISHED = Table(
    "published",
    ("quantity", "published", "obtained", "source"),
    position=990,
    derive=_published,
    brief=_published_brief,
)
"""A study gets this table if its settings are those of a published experiment."""

TEST_ERROR = Figure(
    "test_error", "Test error", "runs", position=30, quantities={"test_error": "test error"}
)
NORMS = Figure("norms", "Norms", position=110, drawn_in="growth")
THERMAL_NOISE = Figure("thermal_noise", "Thermal noise", "runs", position=180, drawn_in="noise")
CURVES = Figure("learning_curves", "Learning curves", "curves", position=990, drawn_in="paths")


class Runs(Analysis):
    """Every study has this analysis, so it has no key in a config."""

    takes_targets = streams = True
    tables = (
        Table(
            "runs",
            columns_of(RunRow),
            position=0,
            quantities=_errors,
            warnings=_failed_runs,
            findings=_test_error,
            answer=_answer,
            brief=_brief,
            terms=_terms,
        ),
        Table("norms", columns_of(NormsRow), position=50, quantities=_norms),
        Table("curves", columns_of(CurveRow), position=55, latex=False),
        Table("slopes", SLOPE_COLUMNS, position=980, derive=_slopes, brief=_slopes_brief),
    )
    figures = (TEST_ERROR, NORMS, THERMAL_NOISE, CURVES)

    def jobs(self, run: Run) -> list[Job]:
        return [run.measured]

    def figures_for(self, run: Run) -> list[Figure]:
        figures = [TEST_ERROR, NORMS]
        if not (run.study.model.closed_form or run.entry):
            figures.append(CURVES)
        if "train.thermal_noise" in run.context.swept:
            figures.append(THERMAL_NOISE)
        return figures
