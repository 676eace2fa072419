"""Declare the ranking's tables and figure, which the measures and the scorecard share."""

from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING

from genbounds.report.declarations import Figure, Table, Term
from genbounds.report.ranking import columns

if TYPE_CHECKING:
    from genbounds.report.tables import Tables


def _studies() -> ModuleType:
    """Import the ranking only when it is used, as planning must not load pandas."""
    from genbounds.report.ranking import studies

    return studies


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
        derive=lambda tables, facts: _studies().ranking(tables, facts),
        summary=lambda tables: _studies().summary(tables),
        brief=lambda tables: _studies().brief(tables),
        terms=_terms,
    ),
    Table(
        "environments",
        columns.ENVIRONMENTS,
        position=987,
        latex=False,
        derive=lambda tables, facts: _studies().environments(tables, facts),
    ),
)
RANKING_FIGURE = Figure(
    "ranking", "The ranking", "ranking", position=15, drawn_by="ranking:ranking", main=True
)
