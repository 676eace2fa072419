"""Make the rows of ``measures.csv``, each with a value or the reason why there is none."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, TypedDict, TypeVar

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import NotCovered
from genbounds.measures.bounds import DIVERGED, NOT_FINITE

Measured = TypeVar("Measured")


class Value(NamedTuple):
    number: float
    note: str = ""


class MeasureRow(TypedDict):
    measure: str
    value: float | None
    note: str


def low_margin(margins: Array) -> float:
    """Return g, the margin by which the complexity measures divide."""
    if not (margin := float(np.quantile(margins, 0.1))) > 0:
        raise NotCovered("the 10th percentile of the training margins is not positive")
    return margin


def _row(name: str, evaluate: Callable[[], Value]) -> MeasureRow:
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
    """Evaluate each measure. ``subject`` is None for a run that diverged."""
    if subject is None:
        return [MeasureRow(measure=name, value=None, note=DIVERGED) for name in measures]
    return [_row(name, partial(measure, subject)) for name, measure in measures.items()]
