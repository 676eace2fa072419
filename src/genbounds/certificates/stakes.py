"""Bounds on a mean of losses in [0, 1] that adapt to their variance.

For independent Xᵢ with the average mean L and a stake c in (0, 1), E ∏(1 − cXᵢ) ≤ (1 − cL)ⁿ.
Markov's inequality and a union over the stakes do the rest; docs/reference/theorems.md has the
statements. These are constant-stake cases of Waudby-Smith and Ramdas (2024), arXiv:2010.09686."""

import math

import numpy as np

from genbounds.certificates.binary_kl import UP
from genbounds.core.arrays import Array

STAKES = np.array([2.0**-j for j in range(9, 0, -1)] + [1 - 2.0**-j for j in range(2, 9)])
LOST = np.log1p(-STAKES)
"""A loss of 1 changes the logarithm of the wealth by this, at each stake."""
STAKE_NATS = math.log(len(STAKES))


def from_wealth(growth: Array, n: int, nats: float) -> float:
    """Bound L, with probability 1 − e^−nats, from the mean of ln(1 − cXᵢ) at each stake."""
    return min(1.0, float((-UP * np.expm1(UP * (growth - (nats + STAKE_NATS) / n)) / STAKES).min()))


def stake_bound(losses: Array, nats: float) -> float:
    """With probability 1 − e^−nats, the mean of the losses' distribution is at most this.

    >>> round(stake_bound(np.zeros(100), math.log(20)), 10)
    0.0562708744
    """
    growth = np.array([np.log1p(-stake * losses).mean() for stake in STAKES])
    return from_wealth(growth, len(losses), nats)


def from_moments(total: float, squares: float, n: int, nats: float) -> float:
    """The same from the sums of the losses and of their squares, which a long run can keep.

    Of all losses with these two sums, those that take just the values 1 and ``low`` give the least
    wealth, as ln(1 − cX) has a negative third derivative. See Hoeffding (1963), Lemma 2.
    """
    mean, square = total / n, squares / n
    if mean >= 1:
        return 1.0
    low = min(mean, max(0.0, mean - square) / (1 - mean))
    at_one = (mean - low) / (1 - low)
    return from_wealth((1 - at_one) * np.log1p(-STAKES * low) + at_one * LOST, n, nats)


def ratio_bound(losses: Array, weights: Array, nats: float) -> float:
    """Bound E[wX]/E[w], for weights w in [0, 1].

    At that ratio m, each factor 1 + c·w·(m − X)/(1 − m) is positive and has the mean 1. All grow
    with m, so the bound is the least m at which some stake's product reaches its threshold.
    """
    pairs, counts = np.unique(np.column_stack([losses, weights]), axis=0, return_counts=True)
    (losses, weights), level = pairs.T, (nats + STAKE_NATS) * (1 + 1e-9)
    low, high = 0.0, 1.0
    while high - low > 1e-13:
        middle = (low + high) / 2
        gains = weights * (middle - losses) / (1 - middle)
        if any(np.log1p(stake * gains) @ counts >= level for stake in STAKES):
            high = middle
        else:
            low = middle
    return high
