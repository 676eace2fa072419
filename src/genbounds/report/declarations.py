"""With these, an analysis describes its tables and figures, so the report knows none by name.

Planning reads these, so they load neither pandas nor Matplotlib.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from genbounds.core.arrays import Row

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from genbounds.report.tables import Tables, VariantTables

TRAINED = "trained network"
"""Most bounds are about this predictor."""


class Quantity(NamedTuple):
    """A quantity is followed as m grows. It has a value for each of some rows of a table."""

    rows: "DataFrame"
    name: str | Sequence[str]
    """Give one name for all rows, or one for each."""
    values: "Series[float]"
    sloped: bool = True
    """If this is false, it gets no slope in m."""


class Graded(NamedTuple):
    """The scorecard grades these bounds. Each field has one value for all rows, or one for each."""

    rows: "DataFrame"
    bound: object
    value: object
    guarantee: object
    predictor: object
    own_error: object
    """This is the test error of that predictor."""
    bounds_error: bool = True
    """If this is false, the values are on a scale of their own and bound no error."""


@dataclass(frozen=True)
class StudyFacts:
    """Planning knows these facts about a study, and its tables do not hold them."""

    classes: list[tuple[dict[str, object], int]]
    """Each entry has a variant's swept values and its number of classes."""
    published: list[tuple[dict[str, object], dict[str, object]]]
    test_sizes: list[tuple[dict[str, object], int]] = field(default_factory=list)
    pools: list[int] = field(default_factory=list)
    """The training sets are taken from data sets of these sizes, and so may overlap."""
    chosen: dict[str, Any] = field(default_factory=dict)
    """An analysis keeps here, under its key, the settings that its derived tables need."""


@dataclass(frozen=True)
class Route:
    """A route sends a job's rows to tables that have the column ``epoch``."""

    into: dict[str, str]
    """This maps a table of the job to one of the study. The job's other tables are left out."""
    snapshot: int | float | None = None
    """This is the snapshot's epoch, or None for the end of training."""
    measures: list[str] | None = None
    """Only these measures are kept. None keeps all."""
    last: int | float | None = None
    """Training ended at this epoch, where the run itself does not say."""


class Derived(NamedTuple):
    leading: Sequence[str]
    """These columns come before the declared ones."""
    rows: Sequence[Row]
    trailing: Sequence[str] = ()
    """These columns come after the declared ones."""


class Brief(NamedTuple):
    """This is a short table for a paper, the page and the terminal. Its cells are text."""

    heads: Sequence[str]
    groups: Mapping[str, Sequence[Sequence[str]]]
    """Each variant's label maps to its rows."""
    caption: str
    left: int = 0
    """This many leading columns hold words, and are aligned left."""


class Term(NamedTuple):
    """This is an entry of the page's glossary."""

    name: str
    claim: str
    formula: str = ""
    source: str = ""


class Breakdown(NamedTuple):
    """It splits a bound into running totals, one after each term that the bound pays for."""

    title: str
    totals: Sequence[tuple[str, float]]


def _nothing(_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Table:
    name: str
    columns: Sequence[str]
    """They follow the columns that name the run. A row may omit some, but may have no others."""
    _: KW_ONLY
    position: int
    """Tables, their quantities and their findings come in this order."""
    latex: bool = True
    """If so, a short LaTeX form is written too."""
    derive: Callable[["Tables", StudyFacts], Derived] | None = None
    """If this is given, it computes the table from the others, and no job gives it rows."""
    quantities: Callable[["Tables"], Iterable[Quantity]] = _nothing
    graded: Callable[["Tables"], Iterable[Graded]] | None = None
    warnings: Callable[["Tables"], Iterable[str]] = _nothing
    summary: Callable[["Tables"], Iterable[tuple[str, list[str]]]] = _nothing
    """It gives labelled lists of sentences about the whole study."""
    claims: Callable[["VariantTables"], Iterable[str]] = _nothing
    """It gives sentences about a variant that hold whether or not training converged."""
    findings: Callable[["VariantTables"], Iterable[str]] = _nothing
    """It gives sentences about a variant in which some run converged."""
    answer: Callable[["VariantTables"], Iterable[str]] = _nothing
    """It gives a sentence or two for the top of the page and for the terminal."""
    lead: Callable[["Tables"], Iterable[tuple[str, str]]] = _nothing
    """It gives a labelled sentence that comes before all others, such as a refutation."""
    conclusion: Callable[["Tables"], Iterable[tuple[str, str]]] = _nothing
    """It gives a labelled sentence about the whole study, which follows the variants' answers."""
    brief: Callable[["Tables"], Brief] | None = None
    """It makes the short table, which by default has the means of the first numeric columns."""
    terms: Callable[["Tables"], Iterable[Term]] = _nothing
    breakdowns: Callable[["VariantTables"], Iterable[Breakdown]] = _nothing


def columns_of(row_type: type) -> tuple[str, ...]:
    """Return the keys of a ``TypedDict``."""
    return tuple(row_type.__annotations__)


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    table: str = ""
    """The figure is drawn from this table, which by default has the figure's name."""
    _: KW_ONLY
    position: int
    """The page shows figures in this order."""
    drawn_in: str = ""
    """This module of ``report/figures`` has a function with the figure's name. Without one, the
    figure plots ``quantities``."""
    quantities: Mapping[str, str] = field(default_factory=dict)
    """This maps each quantity that is drawn against m to its label."""
    caption: str = ""
    """This names the caption's file in ``workflow/report``. By default it is the figure's name."""
    main: bool = False
    """If so, it can be one of the two figures that open a study's section."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "table", self.table or self.name)

    @property
    def drawing(self) -> str:
        function = f"{self.drawn_in}:{self.name}" if self.drawn_in else "growth:against_size"
        return f"genbounds.report.figures.{function}"
