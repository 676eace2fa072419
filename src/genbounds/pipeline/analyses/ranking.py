"""Declare the ranking's tables and figure, which the measures and the scorecard share."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from genbounds.report.declarations import Brief, Derived, Figure, StudyFacts, Table, Term
from genbounds.report.ranking import columns

if TYPE_CHECKING:
    from genbounds.report.tables import Tables

# Each function imports the ranking when it is called, as planning must not load pandas.


def _ranking(tables: "Tables", facts: StudyFacts) -> Derived:
    from genbounds.report.ranking import studies

    return studies.ranking(tables, facts)


def _environments(tables: "Tables", facts: StudyFacts) -> Derived:
    from genbounds.report.ranking import studies

    return studies.environments(tables, facts)


def _summary(tables: "Tables") -> Iterable[tuple[str, list[str]]]:
    from genbounds.report.ranking import studies

    return studies.summary(tables)


def _brief(tables: "Tables") -> Brief:
    from genbounds.report.ranking import studies

    return studies.brief(tables)


def _terms(tables: "Tables") -> Iterator[Term]:
    yield Term(
        "Rank correlation (Kendall's τ)",
        "1 if a measure orders all runs as their generalization gap does, and −1 if in reverse.",
    )
    yield Term("Granulated τ", "The mean τ among runs that differ in only one setting.")
    yield Term(
        "Conditional mutual information (CMI)",
        "How much a measure's order tells of the gap's once two settings are known, from 0 to 1. "
        "A measure that is always wrong gets 1 too.",
    )
    yield Term(
        "Environment",
        "Two combinations of settings that differ in exactly one, with all their seeds. It counts "
        "if enough pairs of runs have gaps that the test set can tell apart.",
    )
    yield Term(
        "Sign-error",
        "The weighted share of an environment's pairs that a measure puts in the wrong order. "
        "Guessing gets 0.5.",
    )


RANKING_TABLES = (
    Table(
        "ranking",
        columns.RANKING,
        position=986,
        derive=_ranking,
        summary=_summary,
        brief=_brief,
        terms=_terms,
    ),
    Table("environments", columns.ENVIRONMENTS, position=987, latex=False, derive=_environments),
)
RANKING_FIGURE = Figure(
    "ranking", "The ranking", "ranking", position=15, drawn_by="ranking:ranking", main=True
)
