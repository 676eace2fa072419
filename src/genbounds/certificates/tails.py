"""From the losses of one predictor to a bound on its risk, by the tail that suits those losses."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genbounds.certificates.binary_kl import UP, kl_inverse
from genbounds.certificates.binomial import clopper_pearson
from genbounds.certificates.row import Bound
from genbounds.certificates.stakes import ratio_bound, stake_bound
from genbounds.core.arrays import Array
from genbounds.task.units import Stratum, TextUnits, Units, mean_of_known

Means = Sequence[float | None]
"""There is one for each stratum, which is None if the stratum is empty."""


class Limits(NamedTuple):
    """These upper bounds on a risk and on that of each stratum all hold at once."""

    value: float
    by_stratum: Sequence[float]
    tail: str


def apart(by_stratum: Sequence[float], tail: str) -> Limits:
    """Join bounds that each had their own share of δ."""
    mean = min(1.0, UP * math.fsum(by_stratum) / len(by_stratum))
    return Limits(mean if by_stratum[1:] else by_stratum[0], by_stratum, tail)


def jointly(errors: Sequence[float], counts: Sequence[int], nats: float) -> Limits:
    """Bound the mean of the classes' risks Rₖ, where Σ nₖ·kl(rₖ‖Rₖ) ≤ nats + Σ ln 2√nₖ.

    Given the labels the classes are independent, so Maurer's (2004) moment bounds multiply, and a
    KL or a code is paid once. A class with no rows has the bound 1.
    """
    r, n = (
        np.array([k for k, m in zip(own, counts, strict=True) if m]) for own in (errors, counts)
    )
    budget = UP * (nats + float(np.log(2 * np.sqrt(n)).sum()))

    def dual(t: float) -> tuple[float, float]:
        """Return the divergence where Σ Rₖ − divergence/t is largest, and the dual bound there."""
        a = t / n
        root = np.sqrt((a - 1) ** 2 + 4 * a * r)
        with np.errstate(divide="ignore", invalid="ignore"):
            # Each form avoids a difference of nearly equal numbers on its side of a = 1.
            risks = np.where(a < 1, 2 * r / (root + 1 - a), (a - 1 + root) / (2 * a))
            rests = 2 * (1 - r) / (a + 1 + root)
            heads = np.where(r > 0, r * np.log(r / risks), 0)
            tails = np.where(r < 1, (1 - r) * np.log((1 - r) / rests), 0)
        divergence = float(n @ (heads + tails))
        return divergence, float(risks.sum()) + (budget - divergence) / t

    # Every t gives a valid bound, so the search only has to find a good one.
    low, high = 1e-3, 1e18
    while high > low * (1 + 1e-12):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if dual(middle)[0] < budget else (low, middle)
    total = dual(high)[1] * (1 + 1e-11) + len(counts) - len(n)
    each = [kl_inverse(q, budget / m) if m else 1.0 for q, m in zip(errors, counts, strict=True)]
    return Limits(min(1.0, total / len(counts)), each, "joint")


def _tail(units: Units) -> str:
    if units.groups is None:
        return "binomial" if units.risk.counts else "stake"
    return "ratio" if units.risk.group_cap else "stake"


def _upper(units: Units, stratum: Stratum, losses: Array, nats: float) -> float:
    own = stratum.losses(losses)
    if not len(own := own[~np.isnan(own)]):
        return 1.0
    match _tail(units), units.risk.group_cap:
        case "binomial", _:
            return clopper_pearson(round(own.sum()), len(own), nats)
        case "ratio", int(cap):
            return ratio_bound(own, stratum.sizes / cap, nats)
    return stake_bound(own, nats)


def limits(units: Units, losses: Array, nats: float, pays_once: bool = False) -> Limits:
    """Bound the risk of a predictor that has the share e^−nats of the failure probability.

    ``pays_once`` is for a large price, which would otherwise be paid for each class.
    """
    losses, strata = units.worst(losses), units.strata
    if isinstance(units, TextUnits):
        return apart([stake_bound(units.of_units(losses), nats)], "stake")
    if pays_once and strata[1:] and units.groups is None:
        errors = [min(1.0, UP * (mean or 0.0)) for mean in units.means(losses)]
        return jointly(errors, [stratum.n for stratum in strata], nats)
    nats += math.log(len(strata))
    return apart([_upper(units, stratum, losses, nats) for stratum in strata], _tail(units))


def bounds_from(
    found: Bound, units: Units, upper: Limits, observed: Means, counted: Means, tested: Means = ()
) -> list[Bound]:
    """Fill in a bound, and add one for each class that is shown.

    ``counted`` is what the theorem took for ``observed``, and ``tested`` is from the test set.
    """

    def filled(value: float, n: int, *means: float | None) -> Bound:
        terms = {**found.terms, "tail": upper.tail, "mc_error_bound": means[1]}
        return replace(found, value=value, n=n, error=means[0], test_error=means[2], terms=terms)

    bounds = [filled(upper.value, units.n, *map(mean_of_known, (observed, counted, tested)))]
    for k, _ in enumerate(units.risk.parts()):
        means = (observed[k], counted[k], tested[k] if tested else None)
        bounds.append(replace(filled(upper.by_stratum[k], units.strata[k].n, *means), part=k))
    return bounds


def bounds_on(
    found: Bound, units: Units, losses: Array, nats: float, tested: Means, pays_once: bool = False
) -> list[Bound]:
    """Give the bounds of a deterministic predictor with these losses."""
    means = units.means(losses), units.means(worst := units.worst(losses))
    bounds = bounds_from(found, units, limits(units, losses, nats, pays_once), *means, tested)
    if units.risk.needs_hold_out:
        return [replace(bounds[0], n=int((~np.isnan(worst)).sum()))]
    return bounds
