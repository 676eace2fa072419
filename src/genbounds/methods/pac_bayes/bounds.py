"""Turn a posterior, its prior and a Monte Carlo estimate into bounds."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from genbounds.certificates.binary_kl import UP, upper_mean
from genbounds.certificates.row import Bound
from genbounds.core.arrays import Row
from genbounds.methods.pac_bayes.betting import betting_bound
from genbounds.methods.pac_bayes.descriptions import PRIOR_MEAN, STOCHASTIC, VOTE
from genbounds.methods.pac_bayes.gaussian import grid_indices, grid_nats, kl_divergence
from genbounds.methods.pac_bayes.posterior import BatchEstimate, Estimate, Posterior, Scores
from genbounds.methods.pac_bayes.theorems import THEOREMS, maurer, own_union_nats

if TYPE_CHECKING:
    from genbounds.methods.pac_bayes.method import PacBayes

CURVE_COLUMNS = ("epoch", "error", "kl", "bound_estimate")


def error_bound(estimate: Estimate, nats: float) -> float:
    """With probability 1 − e^−nats, the error on the scored examples is at most this."""
    if not isinstance(estimate, BatchEstimate):
        return upper_mean(estimate.error, estimate.draws, nats)
    # A short last batch counts as a full one whose other rows are right.
    filled = estimate.draws * estimate.batch / (estimate.passes * estimate.n)
    return min(1.0, UP * filled * betting_bound(estimate.histogram, nats))


def stochastic(method: "PacBayes", fit: Posterior, scores: Scores, repeated: int) -> Bound:
    """With probability 1 − δ − δ_mc, the stochastic network's error is at most this.

    The two nested bounds are those of Dziugaite and Roy (2017), equation 6, arXiv:1703.11008.
    The ``repeated`` examples count as errors, on top of any that were drawn on them.
    """
    estimate, choice = scores.estimate, method.candidate_nats
    kl = kl_divergence(fit.posterior, fit.prior)
    grid = grid_nats(grid_indices(fit.prior, fit.shared_variance))
    # Every candidate has its own estimate, so the choice is paid for in both shares of δ.
    empirical = error_bound(estimate, choice - math.log(method.delta_mc))
    if repeated:
        empirical = min(1.0, UP * (empirical + repeated / estimate.n))
    prices = {name: math.log(len(method.theorem)) + own_union_nats(name) for name in method.theorem}
    values = {
        name: THEOREMS[name](empirical, estimate.n, kl + grid + price + method.nats)
        for name, price in prices.items()
    }
    theorem = min(values, key=values.__getitem__)
    return Bound(
        about=STOCHASTIC[theorem],
        value=values[theorem],
        prior=fit.prior_name,
        n=estimate.n,
        error=estimate.error,
        test_error=scores.test_error,
        delta=method.delta,
        terms={
            "kl": kl,
            "prior_grid_nats": grid,
            "theorem_nats": prices[theorem],
            "candidate_nats": choice,
            "mc_method": estimate.method,
            "mc_draws": estimate.draws,
            "mc_error_bound": empirical,
            "delta_mc": method.delta_mc,
        },
    )


def majority_vote(stochastic: Bound, scores: Scores) -> Bound:
    """Double the certificate: where the vote errs, so does at least half of the posterior.

    It follows from the stochastic network's certificate, so both hold at once, for the same δ.
    This is the first-order bound of Masegosa et al. (2020), Theorem 1, arXiv:2007.13532.
    """
    assert stochastic.value is not None
    return replace(
        stochastic,
        about=VOTE[stochastic.about.theorem],
        value=min(1.0, 2 * stochastic.value),
        test_error=scores.vote_test_error,
        note=f"test_error is that of a vote of {scores.voters} draws",
    )


def prior_mean(method: "PacBayes", scores: Scores, repeated: int) -> Bound:
    """A trained prior's mean never saw the scored examples, so they give it a hold-out bound.

    This is Theorem 1 of Hoeffding (1963). Nothing is sampled, so it may spend both shares of δ.
    """
    assert scores.prior_error is not None
    n, delta, choice = scores.estimate.n, method.delta + method.delta_mc, method.candidate_nats
    counted = min(1.0, scores.prior_error + repeated / n)
    return Bound(
        about=PRIOR_MEAN,
        value=upper_mean(counted, n, choice - math.log(delta)),
        prior="split",
        n=n,
        error=scores.prior_error,
        test_error=scores.prior_test_error,
        delta=delta,
        terms={"candidate_nats": choice, "mc_error_bound": counted},
    )


def curve_rows(fit: Posterior, stochastic: Row) -> Iterator[Row]:
    """These come from running averages, so ``bound_estimate`` is no certificate."""
    n, nats = stochastic["n"], stochastic["union_nats"] - math.log(stochastic["delta"])
    errors, kls = fit.curve["error"].clip(0, 1).tolist(), fit.curve["kl"].tolist()
    for epoch, (error, kl) in enumerate(zip(errors, kls, strict=True), start=1):
        estimate = maurer(min(1, error + stochastic["repeated"] / n), n, kl + nats)
        yield dict(zip(CURVE_COLUMNS, (epoch, error, kl, estimate), strict=True))
