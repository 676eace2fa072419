"""The rows of ``measures.csv``: a value, or the reason why there is none."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypedDict, TypeVar

from genbounds.core.errors import NotCovered
from genbounds.measures.bounds import NOT_FINITE

DIVERGED = "training diverged"
MARGIN_QUANTILE = 0.1
NO_MARGIN = "the 10th percentile of the training margins is not positive"

Measured = TypeVar("Measured")


@dataclass(frozen=True)
class MeasureSettings:
    loss: str = "softmax_ce"
    loss_bound: float = 4.0
    seed: int = 0
    delta: float = 0.05
    examples: int = 5000
    """The most that sharpness and curvature look at."""


class Value(NamedTuple):
    number: float
    note: str = ""


class MeasureRow(TypedDict):
    measure: str
    value: float | None
    note: str


def measure_row(name: str, evaluate: Callable[[], Value]) -> MeasureRow:
    try:
        number, note = evaluate()
    except NotCovered as reason:
        return MeasureRow(measure=name, value=None, note=str(reason))
    except OverflowError:
        number, note = math.inf, ""
    if not math.isfinite(number):
        return MeasureRow(measure=name, value=None, note=NOT_FINITE)
    return MeasureRow(measure=name, value=float(number), note=note)


def measure_rows(
    measures: Mapping[str, Callable[[Measured], Value]], subject: Measured | None
) -> list[MeasureRow]:
    """A run that diverged has no subject."""
    if subject is None:
        return [MeasureRow(measure=name, value=None, note=DIVERGED) for name in measures]
    return [measure_row(name, partial(measure, subject)) for name, measure in measures.items()]
