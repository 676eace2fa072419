"""Fit power laws in m by least squares on log-log axes, with a 95% interval, and find turns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from scipy.signal import find_peaks
from scipy.special import chdtri, stdtrit

from genbounds.core.arrays import Array, Row
from genbounds.report.tables import Tables

Fit = dict[str, Any]
TURN_LEVEL, MIN_FREEDOM, CUBIC_PLACES = 0.05, 3, 7


class Turns(NamedTuple):
    peak: float | None
    dip: float | None


def common_slope(x: Array, y: Array, groups: Array) -> Fit:
    """Fit one slope, with an intercept for each group. None stands for too few points."""
    fit: Fit = dict.fromkeys(["slope", "ci_low", "ci_high"])
    _, first, member, sizes = np.unique(groups, True, True, True)

    def centred(values: Array) -> Array:
        shifted = values - values[first][member]  # The shift makes a constant give exact zeros.
        return np.asarray(shifted - (np.bincount(member, shifted) / sizes)[member])

    if not len(x) or not (x := centred(x)).any():
        return fit
    y, freedom = centred(y), len(x) - len(sizes) - 1
    slope = fit["slope"] = float(x @ y / (x @ x))
    if freedom:
        residuals = y - slope * x
        half = float(stdtrit(freedom, 0.975) * np.sqrt(residuals @ residuals / freedom / (x @ x)))
        fit |= {"ci_low": slope - half, "ci_high": slope + half}
    return fit


def clustered_slope(x: Array, y: Array, groups: Array, clusters: Array) -> Fit:
    """Fit the same slope to points that are dependent within a cluster. A cluster has one x.

    The interval takes each cluster's mean as one point, after the groups' intercepts are removed.
    Groups and clusters are numbered from 0.
    """
    fit = common_slope(x, y, groups)
    if (slope := fit["slope"]) is None:
        return fit

    def means(values: Array, of: Array) -> Array:
        return np.asarray(np.bincount(of, values) / np.bincount(of))

    residuals = y - slope * x
    # Rounding makes a perfect fit exact.
    residuals = (residuals - means(residuals, groups)[groups]).round(12)
    places = means(x, clusters)
    spread = common_slope(places, means(residuals, clusters), np.zeros(len(places)))
    if spread["ci_low"] is None:
        return fit | {"ci_low": None, "ci_high": None}
    half = (spread["ci_high"] - spread["ci_low"]) / 2
    return fit | {"ci_low": slope - half, "ci_high": slope + half}


def _noise(places: Array, member: Array, means: Array, y: Array) -> tuple[Array, float]:
    """Return the variance of each place's mean, and the multiple of its root that is beyond chance.

    Any place could be the turn, so they share the level.
    """
    counts = np.bincount(member)
    if (freedom := len(y) - len(places)) < MIN_FREEDOM:
        # With too few seeds, the noise is the scatter around a low polynomial. With few places that
        # grows with a chance peak, and so has paid for most of the sharing already.
        x, degree = places[member], 2 if len(places) < CUBIC_PLACES else 3
        residuals, freedom = y - Polynomial.fit(x, y, degree)(x), len(y) - degree - 1
        level = TURN_LEVEL / max(2, len(places) - 5)
        return residuals @ residuals / freedom / counts, float(stdtrit(freedom, 1 - level))
    own = np.bincount(member, (y - means[member]) ** 2) / np.maximum(counts - 1, 1)
    # A median keeps one place with erratic runs from hiding a turn elsewhere.
    usual = np.median((own * (counts - 1) / chdtri(np.maximum(counts - 1, 1), 0.5))[counts > 1])
    return np.maximum(own, usual) / counts, float(stdtrit(freedom, 1 - TURN_LEVEL / len(places)))


def turns(x: Array, y: Array) -> Turns:
    """Find where the mean of y has its clearest peak and dip in x, beyond what noise explains."""
    places, member, counts = np.unique(x, return_inverse=True, return_counts=True)
    if len(places) < 3 or len(y) < 4:
        return Turns(None, None)
    means = np.bincount(member, y) / counts
    variances, multiple = _noise(places, member, means, y)
    room = multiple * np.sqrt(variances[:, None] + variances) + 1e-9 * np.abs(means).max()

    def clearest(heights: Array) -> float | None:
        found, shape = find_peaks(heights, prominence=0)
        is_above, best = heights[:, None] - heights > room, None
        for k in np.argsort(shape["prominences"]):
            left, peak, right = shape["left_bases"][k], found[k], shape["right_bases"][k]
            if is_above[peak, left:peak].any() and is_above[peak, peak : right + 1].any():
                best = float(places[peak])
        return best

    return Turns(clearest(means), clearest(-means))


def _turns_in_m(x: Array, y: Array) -> Fit:
    """Name the turns by their sizes, and fit the slope after the last one."""
    if not (found := [place for place in turns(x, y) if place is not None]):
        return {}
    sizes = (None if place is None else round(np.exp(place)) for place in turns(x, y))
    is_late = x >= max(found)
    late = common_slope(x[is_late], y[is_late], np.zeros(is_late.sum()))["slope"]
    return dict(zip(("turns_at", "dips_at"), sizes, strict=True)) | {"slope_after": late}


def power_law(m: Array, values: Array) -> Fit:
    """Fit value ≈ exp(intercept) · m^slope, with each run as one point."""
    positive = values > 0
    x, y = np.log(m[positive]), np.log(values[positive])
    notes = [] if positive.all() else [f"{(~positive).sum()} values not above zero are left out"]
    fit = common_slope(x, y, np.zeros(len(x))) | {"intercept": None}
    if fit["slope"] is None:
        notes.append("a slope needs two sizes")
    else:
        fit["intercept"] = float(y.mean() - fit["slope"] * x.mean())
        if fit["ci_low"] is None:
            notes.append("an interval needs three runs")
    fit |= dict.fromkeys(["turns_at", "dips_at", "slope_after"]) | _turns_in_m(x, y)
    return fit | {"points": len(x), "note": "; ".join(notes)}


def slope_rows(tables: Tables) -> list[Row]:
    swept = tables["runs"].drop_duplicates("variant").set_index("variant")[tables.sweep]
    return [
        {**swept.loc[variant].to_dict(), "quantity": quantity}
        | power_law(rows["m"].to_numpy(float), rows["value"].to_numpy())
        for variant, of_variant in tables.quantities().groupby("variant", sort=False)
        for quantity, rows in of_variant.groupby("quantity", sort=False)
    ]
