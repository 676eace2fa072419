"""Plan two networks from one initialisation, trained on independent samples."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from genbounds.core.settings import Count
from genbounds.measures.two_solutions import InterpolationRow, TwoSolutionsRow
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.declarations import Figure, Quantity, Table, columns_of
from genbounds.report.tables import Tables, VariantTables
from genbounds.report.wording import trend

DISTANCE = "distance_between_solutions"
LABELS = {
    DISTANCE: "distance between two solutions",
    "distance_from_init": "distance from initialisation",
}


def _quantities(tables: Tables) -> Iterator[Quantity]:
    pairs = tables.converged("two_solutions")
    pairs = pairs[pairs["other_status"] == "converged"]
    yield Quantity(pairs, DISTANCE, pairs["distance"])


def _findings(variant: VariantTables) -> Iterator[str]:
    if DISTANCE in (fits := variant.slopes()).index:
        yield f"The distance between two solutions {trend(fits.loc[DISTANCE])}."


class TwoSolutions(Analysis):
    """A second network for each run: its distance, and the error on the line between the two."""

    key = "two_solutions"
    tables = (
        Table(
            "two_solutions",
            columns_of(TwoSolutionsRow),
            position=60,
            quantities=_quantities,
            findings=_findings,
        ),
        Table("interpolation", columns_of(InterpolationRow), position=65, latex=False),
    )
    figures = (
        Figure("two_solutions", "Distance between two solutions", position=140, quantities=LABELS),
        Figure("interpolation", "Error between two solutions", position=150, drawn_in="paths"),
    )

    points: Annotated[Count, Field(ge=2, le=1000)] = 11
    """How many points of the line are scored, its ends included."""

    def jobs(self, run: Run) -> list[Job]:
        run.require_own_training("analyses.two_solutions")
        if run.study.model.closed_form:
            raise run.refusal("analyses.two_solutions", "it needs a trained network. Remove it.")
        _, other = run.training(draw=1)
        inputs = run.trained_and_data | {"other": other}
        cost = run.scoring_cost(self.points * (run.m + run.size.test_size))
        return [run.add("two_solutions", {"points": self.points}, inputs, cost, [run.model])]
