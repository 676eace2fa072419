"""PAC-Bayes bounds for an ε-differentially private prior (Dziugaite and Roy, 2018)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from genbounds.core.arrays import Array

MIN_EFFECTIVE_DRAWS = 3


def privacy_level(beta: float, loss_bound: float, tau: float, m: int) -> float:
    """Return ε for one exact sample from exp(βF), where F is a bounded loss's local entropy.

    Theorem 5.5 of arXiv:1712.09376, as its early version numbers it.

    >>> round(privacy_level(1, 4, 60000**0.5, 60000), 4)
    0.0327
    """
    return 2 * beta * loss_bound * tau / m


def _first_form(kl: float, m: int, epsilon: float, delta: float) -> float:
    """This is Theorem 5.4 of arXiv:1712.09376, as its early version numbers it."""
    return (kl + math.log(2 * m) + 2 * max(math.log(3 / delta), m * epsilon**2)) / max(m - 1, 1)


def _max_information_form(kl: float, m: int, epsilon: float, delta: float) -> float:
    """This is Theorem 4.2 of arXiv:1802.09583."""
    leak = epsilon**2 / 2 + epsilon * math.sqrt(math.log(4 / delta) / (2 * m))
    return (kl + math.log(4 * math.sqrt(m) / delta)) / m + leak


BUDGETS: dict[str, Callable[[float, int, float, float], float]] = {
    "private_prior": _first_form,
    "private_prior_max_information": _max_information_form,
}
"""Each bounds kl(L_S(Q)‖L_D(Q)), given the KL, m, ε and δ."""


class KlEstimate(NamedTuple):
    kl: float
    standard_error: float
    effective_draws: float = math.inf
    """So many of the prior's draws carry the estimate, if it rests on such draws."""

    def doubts(self) -> list[str]:
        found = []
        if self.kl < 0:
            found.append("the KL estimate is negative, and the bound takes 0 for it")
        if self.effective_draws < MIN_EFFECTIVE_DRAWS:
            found.append(
                f"the KL estimate is unstable: {self.effective_draws:.1f} prior draws carry it"
            )
        elif self.standard_error > max(1.0, abs(self.kl) / 2):
            found.append("the KL estimate is unstable: its standard error is over half of it")
        return found


def gibbs_kl(tau: float, posterior_losses: Array, prior_losses: Array) -> KlEstimate:
    """Estimate KL(Q‖P) = −τ E_Q[L] − ln E_P[exp(−τL)] for Q ∝ P·exp(−τL), from draws of each."""
    exponents = -tau * prior_losses.astype(np.float64)
    weights = np.exp(exponents - exponents.max())
    kl = -tau * posterior_losses.mean() - exponents.max() - math.log(weights.mean())
    variance = tau**2 * posterior_losses.var(ddof=1) / len(posterior_losses)
    variance += weights.var(ddof=1) / (len(weights) * weights.mean() ** 2)
    return KlEstimate(
        float(kl), math.sqrt(variance), float(weights.sum() ** 2 / (weights @ weights))
    )


def annealed_kl(tau: float, posterior_losses: Array, work: float, variance: float) -> KlEstimate:
    """Estimate the KL with the work Σ Δτ·L of an annealed chain for −ln E_P[exp(−τL)].

    Where the chain's steps leave their Gibbs measures unchanged, the mean of this is at least the
    KL of the chain's own last distribution, however hasty the annealing (the second law). Steps
    on batches do so only roughly. The standard error leaves out the work's spread between chains.
    """
    variance += tau**2 * posterior_losses.var(ddof=1) / len(posterior_losses)
    return KlEstimate(float(work - tau * posterior_losses.mean()), math.sqrt(variance))
