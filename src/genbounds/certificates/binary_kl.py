"""The divergence between two coins, and its inverse, which is always rounded up."""

import math

from genbounds.core.errors import GenboundsError

# kl is a difference of terms that nearly cancel, so its error scales with them and not with it.
ROUNDING = 1e-14
UP = 1 + 1e-12  # This covers the rounding of a few float64 operations.
LUCK_NATS = math.log(1000)  # What is rarer than one in a thousand is not put down to luck.


def _terms(q: float, p: float) -> tuple[float, float]:
    """Return the two terms of kl(q‖p), for q < p < 1."""
    log_ratio = math.log1p((q - p) / p) if 2 * q > p else math.log(q / p) if q else 0.0
    return q * log_ratio, (1 - q) * math.log1p((p - q) / (1 - p))


def kl_inverse(q: float, budget: float) -> float:
    """Return the largest p with kl(q‖p) ≤ budget, rounded up by at most 1e-12.

    Dziugaite and Roy (2017), §2.2, arXiv:1703.11008.

    >>> round(kl_inverse(0.0, math.log(2)), 9)
    0.5
    """
    if not (0 <= q <= 1 and budget >= 0):
        raise GenboundsError(
            f"kl⁻¹ needs an error in [0, 1] and a budget ≥ 0, not {q} and {budget}."
        )
    if budget == 0:
        return q
    low, high = q, 1.0
    while low < (middle := (low + high) / 2) < high:
        heads, tails = _terms(q, middle)
        if heads + tails - ROUNDING * (tails - heads) > budget:
            high = middle
        else:
            low = middle
    return high


def upper_mean(observed: float, draws: float, nats: float) -> float:
    """Bound the expected mean by kl⁻¹(observed, nats/draws), with probability 1 − e^−nats.

    The independent draws lie in [0, 1], and their means may differ: Hoeffding (1963), Theorem 1.
    """
    return kl_inverse(min(1.0, math.nextafter(observed, 1)), UP * nats / draws)
