"""Plan the comparison of margins on training and on test data."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from genbounds.core.rounding import rounded
from genbounds.core.settings import Count
from genbounds.measures.measurement import HistogramRow
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.declarations import Figure, Table, columns_of
from genbounds.report.tables import VariantTables
from genbounds.report.wording import at_largest


def _findings(variant: VariantTables) -> Iterator[str]:
    largest = at_largest(variant.converged("runs"))
    yield (
        f"At m = {largest.m:,.0f} the mean margin is {rounded(largest.mean_train_margin, 3)} "
        f"on training data and {rounded(largest.mean_test_margin, 3)} on test data."
    )


class MarginDistribution(Analysis):
    """Histograms of the margins on the training and the test set, in `margin_histograms.csv`. They
    show whether a network treats the two differently although their errors are alike."""

    key = "margin_distribution"
    streams = True
    tables = (
        Table(
            "margin_histograms",
            columns_of(HistogramRow),
            position=40,
            latex=False,
            findings=_findings,
        ),
    )
    figures = (
        Figure(
            "pseudo_overfitting", "Pseudo-overfitting", "runs", position=120, drawn_in="margins"
        ),
        Figure("margin_histograms", "Margin histograms", position=130, drawn_in="margins"),
    )

    bins: Annotated[Count, Field(le=1000)] = 40
    """The number of bins."""

    def jobs(self, run: Run) -> list[Job]:
        return [run.add("margin_histogram", {"bins": self.bins}, {"measured": run.measured})]
