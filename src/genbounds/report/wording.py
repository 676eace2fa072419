"""Phrase findings so that they follow the numbers, whichever way those fall."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

MIN_RUNS, MIN_SIZES = 4, 3  # A verdict on a trend in m needs this many.
SAME_RATE = 0.25  # Two slopes agree if they differ by at most this share of the error's.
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


def turning(peak: float, dip: float, name: str = "m", is_plural: bool = False) -> str:
    """Describe a curve by its turns, each of which may be NaN. Without any, give nothing.

    >>> turning(16384, math.nan)
    'peaks at m = 16,384 and then falls'
    >>> turning(16, 4, "width", is_plural=True)
    'dip at width = 4, peak at width = 16 and then fall'
    """
    s = "" if is_plural else "s"
    legs = sorted(k for k in ((peak, "peak", "fall"), (dip, "dip", "rise")) if not math.isnan(k[0]))
    told = ", ".join(f"{turn}{s} at {name} = {place:,.7g}" for place, turn, _ in legs)
    return f"{told} and then {legs[-1][2]}{s}" if legs else ""


def turns(fit: Any) -> bool:
    return not (math.isnan(fit.turns_at) and math.isnan(fit.dips_at))


def beside_error(fit: Any, error: Any) -> str:
    """Compare the rate of a falling bound with the test error's, if that falls too."""
    if turns(error) or not error.ci_high < 0:
        return ""
    gap = abs(fit.slope - error.slope)
    doubt = math.hypot(fit.ci_high - fit.slope, error.ci_high - error.slope)
    if gap <= SAME_RATE * -error.slope and gap + doubt <= 2 * SAME_RATE * -error.slope:
        return "as the error does"
    if gap <= doubt:
        return "at a rate that is too uncertain to compare with the error's"
    return f"but {'more slowly' if fit.slope > error.slope else 'faster'} than the error"


def trend(fit: Any) -> str:
    """Describe a quantity's trend, given its row of ``slopes.csv``."""
    if math.isnan(fit.slope):
        return "has no slope in m"
    if turns(fit):
        return f"{turning(fit.turns_at, fit.dips_at)} (slope {fit.slope_after:+.2f} from there)"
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
