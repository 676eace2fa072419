"""From a posterior, its prior and a Monte Carlo estimate to an itemised certificate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from genbounds.arrays import Row
from genbounds.errors import GenboundsError, NotCovered
from genbounds.pacbayes.binary_kl import kl_inverse
from genbounds.pacbayes.gaussian import Gaussian, grid_indices, grid_nats, kl_divergence
from genbounds.pacbayes.rows import blank, is_vacuous
from genbounds.pacbayes.theorems import FEWEST_EXAMPLES, THEOREMS, UP, own_union_nats

FIRST_ORDER = "_first_order"


@dataclass(frozen=True)
class Claim:
    """All of it is fixed before the data is seen."""

    delta: float = 0.025
    delta_mc: float = 0.01
    theorems: Sequence[str] = ("maurer",)
    candidates: int = 1
    """The number of certificates among which the user will choose."""

    def __post_init__(self) -> None:
        if not (self.delta > 0 and self.delta_mc > 0 and self.delta + self.delta_mc < 1):
            raise GenboundsError("delta, delta_mc and their sum must lie strictly between 0 and 1.")
        if not self.theorems or set(self.theorems) - set(THEOREMS):
            raise GenboundsError(f"The theorems are {', '.join(THEOREMS)}; name one or more.")
        if not self.candidates >= 1:
            raise GenboundsError("candidates must be at least 1.")


@dataclass(frozen=True)
class Estimate:
    """``errors`` out of ``passes`` × ``n`` predictions on the ``n`` scored examples."""

    method: str
    n: int
    passes: int
    errors: int

    @property
    def error(self) -> float:
        return self.errors / (self.passes * self.n)

    @property
    def draws(self) -> int:
        """Independent ones. A network that is shared by a whole pass counts once."""
        return self.passes * self.n if self.method == "per_example" else self.passes


def check_size(n: int) -> None:
    if n < FEWEST_EXAMPLES:
        raise NotCovered(f"the theorems need {FEWEST_EXAMPLES} scored examples, and there are {n}.")


def _upper_error(error: float, nats: float, draws: int) -> float:
    """Hoeffding's kl inequality, for independent draws in [0, 1] whose means may differ."""
    return kl_inverse(min(1.0, math.nextafter(error, 1)), UP * nats / draws)


def certificate_row(
    posterior: Gaussian,
    prior: Gaussian,
    shared_variance: bool,
    estimate: Estimate,
    claim: Claim,
    classes: int,
) -> Row:
    """With probability 1 − δ − δ_mc, the stochastic network's error is at most the certificate."""
    check_size(estimate.n)
    kl, grid = kl_divergence(posterior, prior), grid_nats(grid_indices(prior, shared_variance))
    choice = math.log(claim.candidates)
    # Every candidate has its own estimate, so the choice is paid for in both shares of δ.
    empirical = _upper_error(estimate.error, choice - math.log(claim.delta_mc), estimate.draws)
    prices = {t: math.log(len(claim.theorems)) + own_union_nats(t) for t in claim.theorems}
    bounds = {
        name: THEOREMS[name](
            empirical, estimate.n, kl + grid + price + choice - math.log(claim.delta)
        )
        for name, price in prices.items()
    }
    theorem = min(bounds, key=bounds.__getitem__)
    return blank(
        theorem=theorem,
        predictor="stochastic",
        n=estimate.n,
        kl=kl,
        union_nats=grid + prices[theorem] + choice,
        prior_grid_nats=grid,
        theorem_nats=prices[theorem],
        candidate_nats=choice,
        mc_method=estimate.method,
        mc_error=estimate.error,
        mc_draws=estimate.draws,
        mc_error_bound=empirical,
        delta=claim.delta,
        delta_mc=claim.delta_mc,
        confidence=round(1 - claim.delta - claim.delta_mc, 15),
        certificate=bounds[theorem],
        vacuous=is_vacuous(bounds[theorem], classes),
        rigorous=True,
    )


def majority_vote_row(stochastic: Row, classes: int) -> Row:
    """The first-order bound: where the vote errs, so does at least half of the posterior.

    It follows from the stochastic network's certificate, so both hold at once, for the same δ.
    """
    bound = min(1.0, 2 * stochastic["certificate"])
    return stochastic | {
        "theorem": stochastic["theorem"] + FIRST_ORDER,
        "predictor": "majority vote",
        "certificate": bound,
        "vacuous": is_vacuous(bound, classes),
        "test_error": None,
    }


def hold_out_row(error: float, n: int, claim: Claim, classes: int) -> Row:
    """For one fixed network, on examples that it never saw. It spends both shares of δ."""
    delta, choice = claim.delta + claim.delta_mc, math.log(claim.candidates)
    bound = _upper_error(error, choice - math.log(delta), n)
    return blank(
        theorem="hold_out",
        predictor="prior mean",
        n=n,
        kl=0.0,
        union_nats=choice,
        prior_grid_nats=0.0,
        theorem_nats=0.0,
        candidate_nats=choice,
        mc_method="exact",
        mc_error=error,
        mc_draws=0,
        mc_error_bound=error,
        delta=delta,
        delta_mc=0.0,
        confidence=round(1 - delta, 15),
        certificate=bound,
        vacuous=is_vacuous(bound, classes),
        rigorous=True,
    )
