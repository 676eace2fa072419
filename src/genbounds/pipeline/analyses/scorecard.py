"""Grades for the bounds of a study. They follow from its tables, so there are no jobs."""

from collections.abc import Iterable, Iterator

from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.ranking import RANKING_FIGURE, RANKING_TABLES
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.declarations import Brief, Derived, Figure, StudyFacts, Table
from genbounds.report.tables import Tables
from genbounds.task.risks import ERROR


def _trend_columns(axes: Iterable[str]) -> Iterator[str]:
    for along in axes:
        yield f"with_{along}"
        for slope in (f"{along}_slope", f"test_error_{along}_slope"):
            yield from (slope, f"{slope}_low", f"{slope}_high")


def _rows(tables: Tables, facts: StudyFacts) -> Derived:
    from genbounds.report import scorecard  # Planning must not load pandas.

    rows, more = scorecard.scorecard_rows(tables, facts.classes), scorecard.listed_axes(tables)
    return Derived(scorecard.settings_of(tables), rows, [*_trend_columns(more)])


def _summary(tables: Tables) -> Iterable[tuple[str, list[str]]]:
    from genbounds.report.scorecard import verdicts

    return verdicts(tables).items()


def _brief(tables: Tables) -> Brief:
    from genbounds.report.scorecard import scorecard_brief

    return scorecard_brief(tables)


COLUMNS = (
    *("bound", "guarantee", "predictor", "runs", "median", "share_below_one", "share_below_chance"),
    *_trend_columns(("m", "width", "noise")),
    *("gap_correlation", "own_error_correlation"),
)
SCORECARD = Table("scorecard", COLUMNS, position=985, derive=_rows, summary=_summary, brief=_brief)
FIGURE = Figure("scorecard", "The scorecard", position=10, drawn_in="scorecard", main=True)


class Scorecard(Analysis):
    """Grades every bound of the study in `scorecard.csv`, and ranks them along every setting in
    `ranking.csv`. Give several `sizes`, and sweep `model.hidden` and `data.label_noise`. With
    `checkpoints`, it grades along their columns."""

    key = "scorecard"
    streams = True
    tables = (SCORECARD, *RANKING_TABLES)
    figures = (FIGURE, RANKING_FIGURE)

    def jobs(self, run: Run) -> list[Job]:
        if run.risk != ERROR or run.is_grouped:
            fault = "the data has groups" if run.is_grouped else f"the risk is {run.risk}"
            message = f"it grades bounds against the error on independent rows, and {fault}."
            raise run.refusal("analyses.scorecard", f"{message} Remove it.")
        chosen = (analysis for analysis in run.context.analyses if isinstance(analysis, Analysis))
        if not any(table.graded for analysis in chosen for table in analysis.tables):
            message = "there is no bound to grade. Add margin_bounds, measures or pac_bayes."
            raise run.refusal("analyses.scorecard", message)
        return []
