"""Fit power laws in m by least squares on log-log axes, with a 95% interval."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from genbounds.core.arrays import Array, Row
from genbounds.report.tables import Tables

Fit = dict[str, Any]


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
    return fit | {"points": len(x), "note": "; ".join(notes)}


def slope_rows(tables: Tables) -> list[Row]:
    swept = tables["runs"].drop_duplicates("variant").set_index("variant")[tables.sweep]
    return [
        {**swept.loc[variant].to_dict(), "quantity": quantity}
        | power_law(rows["m"].to_numpy(float), rows["value"].to_numpy())
        for variant, of_variant in tables.quantities().groupby("variant", sort=False)
        for quantity, rows in of_variant.groupby("quantity", sort=False)
    ]
