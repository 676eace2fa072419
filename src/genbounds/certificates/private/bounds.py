"""PAC-Bayes bounds for an ε-differentially private prior (Dziugaite and Roy, 2018)."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genbounds.certificates.binary_kl import kl_inverse
from genbounds.certificates.private.draws import GibbsRun
from genbounds.certificates.private.settings import PrivateClaim
from genbounds.certificates.row import CertificateRow, Divergence, MonteCarlo
from genbounds.core.arrays import Array

MIN_EFFECTIVE_DRAWS = 3
ASSUMPTIONS = (
    "not rigorous, as it assumes that Entropy-SGLD and the Langevin chain sample exactly, "
    "and takes estimates of the error and the KL at face value"
)


def privacy_level(beta: float, loss_bound: float, tau: float, m: int) -> float:
    """ε of one exact sample from exp(βF), with F the local entropy of a loss in [0, bound].

    Theorem 5.5 of arXiv:1712.09376, as its early version numbers it.

    >>> round(privacy_level(1, 4, 60000**0.5, 60000), 4)
    0.0327
    """
    return 2 * beta * loss_bound * tau / m


def _first_form(kl: float, m: int, epsilon: float, delta: float) -> float:
    """Theorem 5.4 of arXiv:1712.09376, as its early version numbers it."""
    return (kl + math.log(2 * m) + 2 * max(math.log(3 / delta), m * epsilon**2)) / max(m - 1, 1)


def _max_information_form(kl: float, m: int, epsilon: float, delta: float) -> float:
    """Theorem 4.2 of arXiv:1802.09583."""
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
    """How many of the prior's draws carry the estimate, if it rests on such draws."""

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
    """KL(Q‖P) = −τ E_Q[L] − ln E_P[exp(−τL)] for Q ∝ P·exp(−τL), from draws of each."""
    exponents = -tau * prior_losses.astype(np.float64)
    weights = np.exp(exponents - exponents.max())
    kl = -tau * posterior_losses.mean() - exponents.max() - math.log(weights.mean())
    variance = tau**2 * posterior_losses.var(ddof=1) / len(posterior_losses)
    variance += weights.var(ddof=1) / (len(weights) * weights.mean() ** 2)
    return KlEstimate(
        float(kl), math.sqrt(variance), float(weights.sum() ** 2 / (weights @ weights))
    )


def annealed_kl(tau: float, posterior_losses: Array, work: float, variance: float) -> KlEstimate:
    """The same, with the work Σ Δτ·L of an annealed chain for −ln E_P[exp(−τL)].

    Where the chain's steps leave their Gibbs measures unchanged, the mean of this is at least the
    KL of the chain's own last distribution, however hasty the annealing (the second law). Steps
    on batches do so only roughly. The standard error leaves out the work's spread between chains.
    """
    variance += tau**2 * posterior_losses.var(ddof=1) / len(posterior_losses)
    return KlEstimate(float(work - tau * posterior_losses.mean()), math.sqrt(variance))


def private_rows(run: GibbsRun, claim: PrivateClaim) -> list[CertificateRow]:
    """One for each form of the bound. They are estimates, and say so."""
    blank = CertificateRow(
        theorem="",
        predictor="Gibbs",
        prior="private",
        classes=claim.classes,
        n=claim.m,
        passes=run.passes,
        epsilon=claim.epsilon,
        note="training or the chain diverged",
    )
    if (draws := run.draws) is None or not draws.finite():
        return [replace(blank, theorem=name) for name in BUDGETS]
    if draws.work is not None:
        method, estimate = "annealed_langevin", annealed_kl(run.tau, draws.loss, *draws.work)
    else:
        assert draws.prior_loss is not None
        method, estimate = "langevin", gibbs_kl(run.tau, draws.loss, draws.prior_loss)
    error = float(draws.error.mean())
    common = replace(
        blank,
        error=error,
        delta=claim.delta,
        divergence=Divergence(estimate.kl, standard_error=estimate.standard_error),
        monte_carlo=MonteCarlo(method, len(draws.error)),
        test_error=float(draws.test_error.mean()),
        note="; ".join([ASSUMPTIONS, *estimate.doubts()]),
    )
    terms = (max(estimate.kl, 0), claim.m, claim.epsilon, claim.delta)
    return [
        replace(common, theorem=name, certificate=kl_inverse(error, budget(*terms)))
        for name, budget in BUDGETS.items()
    ]
