"""What every study has: its runs, their norms and learning curves, and the slopes in m."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from genbounds.measures.measurement import CurveRow, NormsRow, RunRow
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.declarations import Derived, Figure, Quantity, StudyFacts, Table, columns_of
from genbounds.report.wording import trend

if TYPE_CHECKING:
    from genbounds.report.tables import Tables, VariantTables

MAX_NAMED = 8
UNFITTED = 0.2  # a training error above this is no fit


def _errors(tables: "Tables") -> Iterator[Quantity]:
    runs = tables.converged("runs")
    yield Quantity(runs, "test_error", runs["test_error"])
    for column in ("train_error", "parameters"):
        yield Quantity(runs, column, runs[column], sloped=False)


def _norms(tables: "Tables") -> Iterator[Quantity]:
    runs, norms = tables.converged("runs"), tables.converged("norms")
    yield Quantity(runs, "distance_from_init", runs["distance_from_init"])
    yield Quantity(norms, [f"spectral_layer{k}" for k in norms["layer"]], norms["spectral"])


def _failed_runs(tables: "Tables") -> Iterator[str]:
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


def _test_error(variant: "VariantTables") -> Iterator[str]:
    runs = variant.converged("runs")
    if len(unfitted := runs[runs["train_error"] > UNFITTED]):
        yield (
            f"{len(unfitted)} of {len(runs)} runs met their stopping rule and did not fit their "
            f"data: the training error is up to {unfitted['train_error'].max():.3f}. They count as "
            "converged, and enter the slopes."
        )
    means = runs.groupby("m")["test_error"].mean()
    ends = " and ".join(f"{means[m]:.3f} at m = {m:,}" for m in sorted({*means.index[[0, -1]]}))
    fit = variant.slopes().loc["test_error"]
    if math.isnan(fit.slope):
        yield f"The test error is {ends}."
    else:
        yield f"The test error {trend(fit)}: it is {ends}."


def _slopes(tables: "Tables", facts: StudyFacts) -> Derived:
    from genbounds.report.slopes import slope_rows  # planning must not load pandas

    return Derived(tables.sweep, slope_rows(tables))


def _published(tables: "Tables", facts: StudyFacts) -> Derived:
    from genbounds.report.comparison import published_rows  # planning must not load pandas

    return Derived(["m", *tables.sweep], published_rows(tables, facts.published))


SLOPE_COLUMNS = ("quantity", "slope", "ci_low", "ci_high", "intercept", "points", "note")
PUBLISHED = Table(
    "published", ("quantity", "published", "obtained", "source"), position=990, derive=_published
)
"""For a study whose settings are those of a published experiment."""

TEST_ERROR = Figure(
    "test_error", "Test error", "runs", position=30, quantities={"test_error": "test error"}
)
NORMS = Figure("norms", "Norms", "norms", position=110, drawn_by="growth:norms")
THERMAL_NOISE = Figure(
    "thermal_noise", "Thermal noise", "runs", position=180, drawn_by="noise:thermal_noise"
)
CURVES = Figure(
    "learning_curves", "Learning curves", "curves", position=990, drawn_by="paths:learning_curves"
)


class Runs(Analysis):
    """It has no key, as no config can leave it out."""

    tables = (
        Table(
            "runs",
            columns_of(RunRow),
            position=0,
            quantities=_errors,
            warnings=_failed_runs,
            findings=_test_error,
        ),
        Table("norms", columns_of(NormsRow), position=50, quantities=_norms),
        Table("curves", columns_of(CurveRow), position=55, latex=False),
        Table("slopes", SLOPE_COLUMNS, position=980, derive=_slopes),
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
