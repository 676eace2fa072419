"""From the losses of one predictor to bounds on a risk and on each of its strata."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genbounds.core.arrays import Array
from genbounds.verify import formulas
from genbounds.verify.units import Units


class Limits(NamedTuple):
    """These are shares of the range, and all hold at once."""

    whole: float
    by_stratum: Sequence[float]
    tail: str


def apart(by_stratum: Sequence[float], tail: str) -> Limits:
    """Each of these bounds must have paid for the number of strata."""
    return Limits(float(np.mean(by_stratum)), by_stratum, tail)


def jointly(errors: Array, counts: Array, nats: float) -> Limits:
    """The classes share one budget, and a class with no rows has the bound 1."""
    bounds, seen = np.ones(len(counts)), counts > 0
    r, n = errors[seen], counts[seen]
    budget = nats + float(np.log(4 * n).sum()) / 2
    bounds[seen] = [formulas.upper(q, budget / m) for q, m in zip(r, n, strict=True)]
    total = formulas.joint_upper(r, n, budget) + (~seen).sum()
    return Limits(float(total / len(counts)), bounds.tolist(), "joint")


def of_losses(units: Units, losses: Array, nats: float, pays_once: bool = False) -> Limits:
    """``pays_once`` is for a code, whose price the classes share where the rows are independent."""
    risk, strata = units.risk, len(units.strata)
    if pays_once and strata > 1 and not units.is_grouped:
        return jointly(units.means(losses), units.counts, nats)
    is_count, nats = risk.is_count and not units.is_grouped, nats + math.log(strata)

    def upper(means: Array, sizes: Array) -> float:
        if not len(means := means[~np.isnan(means)]):
            return 1.0
        if is_count:
            return formulas.binomial_upper(int(means.sum()), len(means), nats)
        if risk.group_cap:
            return formulas.ratio_upper(means, sizes / risk.group_cap, nats)
        return formulas.stake_upper(means, nats)

    tail = "binomial" if is_count else "ratio" if risk.group_cap else "stake"
    return apart([upper(*stratum) for stratum in units.by_unit(losses)], tail)
