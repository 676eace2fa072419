"""Turn a posterior, its prior and a Monte Carlo estimate into bounds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from genbounds.certificates.binary_kl import UP, upper_mean
from genbounds.certificates.binomial import clopper_pearson
from genbounds.certificates.method import Counts
from genbounds.certificates.row import Bound
from genbounds.certificates.stakes import LOST, STAKES, from_wealth
from genbounds.certificates.subsample import Subsample
from genbounds.certificates.tails import (
    Limits,
    Means,
    apart,
    bounds_from,
    bounds_on,
    jointly,
    limits,
)
from genbounds.core.arrays import Row
from genbounds.methods.pac_bayes.betting import betting_bound
from genbounds.methods.pac_bayes.descriptions import ONE_DRAW, PRIOR_MEAN, STOCHASTIC, VOTE
from genbounds.methods.pac_bayes.gaussian import kl_divergence
from genbounds.methods.pac_bayes.posterior import (
    BatchEstimate,
    Diverged,
    Estimate,
    Posterior,
    Scores,
)
from genbounds.methods.pac_bayes.theorems import MIN_EXAMPLES, THEOREMS, maurer, own_union_nats
from genbounds.methods.pac_bayes.weighted import WeightedEstimate
from genbounds.task.units import Units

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


def _by_theorems(
    method: "PacBayes", empirical: Sequence[float], counts: Sequence[int], nats: float
) -> tuple[str, float, Limits]:
    """Return the best of the listed theorems, its price, and its bounds on the strata."""
    found = []
    for name in method.theorem:
        price = math.log(len(method.theorem)) + own_union_nats(name)
        budget = nats + price + method.nats + math.log(len(counts))
        values = [
            THEOREMS[name](error, n, budget) if n >= MIN_EXAMPLES else 1.0
            for error, n in zip(empirical, counts, strict=True)
        ]
        found.append((name, price, apart(values, "kl")))
    return min(found, key=lambda entry: entry[2].value)


def stochastic(method: "PacBayes", fit: Posterior, scores: Scores, units: Units) -> list[Bound]:
    """With probability 1 − δ − δ_mc, the stochastic network's risk is at most this.

    The two nested bounds are those of Dziugaite and Roy (2017), equation 6, arXiv:1703.11008.
    The repeated rows count at the worst loss, on top of any loss that was drawn on them.
    """
    estimate, choice = scores.estimate, method.candidate_nats
    kl = kl_divergence(fit.posterior, fit.prior)
    grid = fit.prior_nats()
    # Every candidate has its own estimate, so the choice is paid for in both shares of δ.
    mc_nats, counts = choice - math.log(method.delta_mc), [stratum.n for stratum in units.strata]
    observed: Means
    if isinstance(estimate, WeightedEstimate | Subsample):
        observed, empirical = estimate.means, estimate.upper(units, mc_nats)
    else:
        observed, empirical = [estimate.error], [error_bound(estimate, mc_nats)]
        if units.repeated:
            empirical = [min(1.0, UP * (empirical[0] + len(units.repeated) / estimate.n))]
    theorem, price, nats = "maurer", 0.0, kl + grid + method.nats
    if not units.risk.counts:
        theorem, upper = "stake", apart([from_wealth(LOST * empirical, units.n, nats)], "stake")
        empirical = []  # These bound other means than that of the loss.
    elif counts[1:] and units.groups is None:
        upper = jointly(empirical, counts, nats)
    else:
        theorem, price, upper = _by_theorems(method, empirical, counts, kl + grid)
    terms = {"kl": kl, "prior_grid_nats": grid, "theorem_nats": price, "candidate_nats": choice}
    drawn = {"mc_method": estimate.method, "mc_draws": estimate.draws, "delta_mc": method.delta_mc}
    found = Bound(
        about=STOCHASTIC[theorem], prior=fit.prior_name, delta=method.delta, terms=terms | drawn
    )
    found = replace(found, sharing=method.mc_batch)
    tested = scores.test_means or [scores.test_error] * len(counts)
    return bounds_from(found, units, upper, observed, empirical, tested)


def one_draw(method: "PacBayes", fit: Posterior, score: Counts, units: Units) -> list[Bound]:
    """With probability 1 − δ − δ_mc over the sample and the draws, this network's risk is at most
    this. The density ratio at the draw takes the place of the KL.

    Under the prior, each tail here is a statistic with a mean of at most 1, so Markov's inequality
    applies: Blanchard and Fleuret (2007), arXiv:math/0608713. The binomial tail is none such.
    """
    assert score.log_ratio is not None
    delta, choice = method.delta + method.delta_mc, method.candidate_nats
    prices = {"prior_grid_nats": fit.prior_nats(), "theorem_nats": math.log(method.networks)}
    nats = max(0, score.log_ratio + sum(prices.values())) + choice - math.log(delta)
    terms = {"kl": score.log_ratio, "errors": score.errors, "candidate_nats": choice, **prices}
    found = Bound(about=ONE_DRAW, prior=fit.prior_name, delta=delta, terms=terms)
    if score.errors is not None:
        error = min(1.0, (score.errors + len(units.repeated)) / score.n)
        upper = apart([maurer(error, score.n, nats)], "kl")
        return bounds_from(
            found, units, upper, [score.errors / score.n], [error], [score.test_error]
        )
    assert score.losses is not None
    observed, counted = units.means(score.losses), units.means(units.worst(score.losses))
    if units.groups is None and units.risk.counts:
        errors = [min(1.0, UP * (mean or 0.0)) for mean in counted]
        upper = jointly(errors, [stratum.n for stratum in units.strata], nats)
    else:
        upper = limits(units, score.losses, nats)
    return bounds_from(found, units, upper, observed, counted, score.test_means)


def diverged(method: "PacBayes", fit: Diverged, units: Units) -> list[Bound]:
    """Each certificate keeps its row, so that their number does not depend on the data."""
    kinds = [ONE_DRAW]
    if method.predictor == "stochastic":
        kinds = [STOCHASTIC[method.theorem[0] if units.risk.counts else "stake"]]
        kinds += [PRIOR_MEAN] if fit.seen else []
    return [Bound(about=kind, prior=fit.prior_name, note="training diverged") for kind in kinds]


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


def prior_mean(method: "PacBayes", scores: Scores, units: Units) -> list[Bound]:
    """A trained prior's mean never saw the scored examples, so they give it a hold-out bound.

    Nothing is sampled, so the bound may spend both shares of δ.
    """
    delta, choice = method.delta + method.delta_mc, method.candidate_nats
    found = Bound(about=PRIOR_MEAN, prior="split", delta=delta, terms={"candidate_nats": choice})
    nats, error = choice - math.log(delta), scores.prior_error
    if error is None:
        assert scores.prior_losses is not None
        return bounds_on(found, units, scores.prior_losses, nats, scores.prior_test_means or ())
    counted = min(units.n, round(error * units.n) + len(units.repeated))
    upper, tested = (
        apart([clopper_pearson(counted, units.n, nats)], "binomial"),
        scores.prior_test_error,
    )
    return bounds_from(found, units, upper, [error], [counted / units.n], [tested])


def curve_rows(fit: Posterior, stochastic: Row, units: Units) -> Iterator[Row]:
    """These come from running averages, so ``bound_estimate`` is no certificate."""
    n, nats = units.effective_n(), stochastic["union_nats"] - math.log(stochastic["delta"])
    errors, kls = fit.curve["error"].clip(0, 1).tolist(), fit.curve["kl"].tolist()
    for epoch, (error, kl) in enumerate(zip(errors, kls, strict=True), start=1):
        counted = min(1, error + stochastic["repeated"] / len(units.y))
        if units.risk.counts:
            estimate = maurer(counted, n, kl + nats)
        else:
            estimate = from_wealth(np.log1p(-STAKES * counted), n, kl + nats)
        cells = epoch, units.risk.in_units(error), kl, units.risk.in_units(estimate)
        yield dict(zip(CURVE_COLUMNS, cells, strict=True))
