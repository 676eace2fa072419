"""Phrase findings so that they follow the numbers, whichever way those fall."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

MIN_RUNS, MIN_SIZES = 4, 3  # A verdict on a trend in m needs this many.
MIN_GRADED = 8  # A verdict of the scorecard needs this many runs.


def joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def at_largest(rows: "DataFrame") -> Any:
    """Average over the seeds of the largest size."""
    return rows[rows["m"] == rows["m"].max()].mean(numeric_only=True)


def first_of_largest(rows: "DataFrame") -> "DataFrame":
    """Pick one run, as a mean or a minimum over runs would not hold at the stated confidence."""
    rows = rows[rows["m"] == rows["m"].max()]
    return rows[rows["seed"] == rows["seed"].min()]


def trend(fit: Any) -> str:
    """Describe a quantity's trend, given its row of ``slopes.csv``."""
    if math.isnan(fit.slope):
        return "has no slope in m"
    if math.isnan(fit.ci_low):
        way = "is higher" if fit.slope > 0 else "is lower" if fit.slope < 0 else "is the same"
        return f"{way} at larger m (too few runs and sizes for a trend)"
    if fit.ci_low > 0:
        way = "grows with m"
    else:
        way = "falls with m" if fit.ci_high < 0 else "shows no clear trend in m"
    if f"{fit.ci_low:.2f}" == f"{fit.ci_high:.2f}":
        return f"{way} (slope {fit.slope:+.2f})"
    return f"{way} (slope {fit.slope:+.2f}, 95% interval {fit.ci_low:+.2f} to {fit.ci_high:+.2f})"
