"""How an analysis describes its tables and figures to the report, which knows none by name.

Planning reads these, so they load neither pandas nor Matplotlib.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from genbounds.core.arrays import Row

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from genbounds.report.tables import Tables, VariantTables

TRAINED = "trained network"
"""The predictor that most bounds are about."""


class Quantity(NamedTuple):
    """Something that is followed as m grows: a value for each of some rows of a table."""

    rows: "DataFrame"
    name: str | Sequence[str]
    """One for all rows, or one for each."""
    values: "Series[float]"
    sloped: bool = True
    """If not, it serves only for comparison with published figures."""


class Graded(NamedTuple):
    """Bounds for the scorecard. Each field has one value for all rows, or one for each."""

    rows: "DataFrame"
    bound: object
    value: object
    guarantee: object
    predictor: object
    own_error: object
    """The test error of that predictor."""
    bounds_error: bool = True
    """If not, its values are on a scale of their own."""


@dataclass(frozen=True)
class StudyFacts:
    """What planning knew of a study, and its tables do not hold."""

    classes: list[tuple[dict[str, object], int]]
    """For each variant's swept values."""
    published: list[dict[str, object]]
    test_sizes: list[tuple[dict[str, object], int]] = field(default_factory=list)


@dataclass(frozen=True)
class Route:
    """Where a job's rows go in tables that have the column ``epoch``."""

    into: dict[str, str]
    """For a table of the job, the study's. Its other tables are left out."""
    snapshot: int | None = None
    """The epoch, unless the rows are about the end of training."""
    measures: list[str] | None = None
    """Those that are wanted, if not all are."""


class Derived(NamedTuple):
    leading: Sequence[str]
    """The columns before the declared ones."""
    rows: Sequence[Row]
    trailing: Sequence[str] = ()
    """Those after them."""


class Brief(NamedTuple):
    """A short table for a paper, the page and the terminal. Its cells are text."""

    heads: Sequence[str]
    groups: Mapping[str, Sequence[Sequence[str]]]
    """The rows of each variant, by its label."""
    caption: str
    left: int = 0
    """So many leading columns hold words."""


class Term(NamedTuple):
    """An entry of the page's glossary."""

    name: str
    claim: str
    formula: str = ""
    source: str = ""


class Breakdown(NamedTuple):
    """A bound, as the total after each of the things that it pays for."""

    title: str
    totals: Sequence[tuple[str, float]]


def _nothing(_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Table:
    name: str
    columns: Sequence[str]
    """After those that name the run. A row may leave some out, and may have no others."""
    _: KW_ONLY
    position: int
    """Tables, their quantities and their findings come in this order."""
    latex: bool = True
    """Whether it is short enough for a paper."""
    derive: Callable[["Tables", StudyFacts], Derived] | None = None
    """For a table that follows from the others, and not from jobs."""
    quantities: Callable[["Tables"], Iterable[Quantity]] = _nothing
    graded: Callable[["Tables"], Iterable[Graded]] | None = None
    warnings: Callable[["Tables"], Iterable[str]] = _nothing
    summary: Callable[["Tables"], Iterable[tuple[str, list[str]]]] = _nothing
    """Labelled lists of sentences about the whole study."""
    claims: Callable[["VariantTables"], Iterable[str]] = _nothing
    """Sentences about a variant that hold whether or not training converged."""
    findings: Callable[["VariantTables"], Iterable[str]] = _nothing
    """Sentences about a variant of which some run converged."""
    answer: Callable[["VariantTables"], Iterable[str]] = _nothing
    """A sentence or two for the top of the page and for the terminal."""
    brief: Callable[["Tables"], Brief] | None = None
    """By default, the means of its first numeric columns."""
    terms: Callable[["Tables"], Iterable[Term]] = _nothing
    breakdowns: Callable[["VariantTables"], Iterable[Breakdown]] = _nothing


def columns_of(row_type: type) -> tuple[str, ...]:
    """Of a ``TypedDict``."""
    return tuple(row_type.__annotations__)


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    table: str
    """The one that the page shows beside it."""
    _: KW_ONLY
    position: int
    """The page shows figures in this order."""
    drawn_by: str = "growth:against_size"
    """``module:function`` in ``report/figures``. The default draws the ``quantities`` against m."""
    quantities: Mapping[str, str] = field(default_factory=dict)
    """Each one's label."""
    caption: str = ""
    """The name of a file in ``workflow/report``, if it is not the figure's own."""
    main: bool = False
    """Whether it can be one of the two that stand for a study."""

    @property
    def drawing(self) -> str:
        return f"genbounds.report.figures.{self.drawn_by}"
