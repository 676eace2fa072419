"""From a posterior, its prior and a Monte Carlo estimate to itemised certificates."""

import math
from dataclasses import replace
from typing import TypedDict

from genbounds.certificates.binary_kl import UP, upper_mean
from genbounds.certificates.hold_out import hold_out_row
from genbounds.certificates.pac_bayes.betting import betting_bound
from genbounds.certificates.pac_bayes.gaussian import grid_indices, grid_nats, kl_divergence
from genbounds.certificates.pac_bayes.posterior import BatchEstimate, Estimate, Posterior, Scores
from genbounds.certificates.pac_bayes.settings import Claim
from genbounds.certificates.pac_bayes.theorems import MIN_EXAMPLES, THEOREMS, maurer, own_union_nats
from genbounds.certificates.row import CertificateRow, Divergence, MonteCarlo
from genbounds.core.errors import GenboundsError, NotCovered


class PosteriorCurveRow(TypedDict):
    epoch: int
    error: float
    kl: float
    bound_estimate: float


def check_premises(claim: Claim, n: int) -> None:
    if not (claim.delta > 0 and claim.delta_mc > 0 and claim.delta + claim.delta_mc < 1):
        raise GenboundsError("delta, delta_mc and their sum must lie strictly between 0 and 1.")
    if not claim.theorems or set(claim.theorems) - set(THEOREMS):
        raise GenboundsError(f"The theorems are {', '.join(THEOREMS)}; name one or more.")
    if not claim.candidates >= 1:
        raise GenboundsError("candidates must be at least 1.")
    if n < MIN_EXAMPLES:
        raise NotCovered(f"the theorems need {MIN_EXAMPLES} scored examples, and there are {n}.")


def prior_name(seen: int) -> str:
    return "split" if seen else "initialisation"


def error_bound(estimate: Estimate, nats: float) -> float:
    """With probability 1 − e^−nats, the error on the scored examples is at most this."""
    if not isinstance(estimate, BatchEstimate):
        return upper_mean(estimate.error, estimate.draws, nats)
    # A short last batch counts as a full one whose other rows are right.
    filled = estimate.draws * estimate.batch / (estimate.passes * estimate.n)
    return min(1.0, UP * filled * betting_bound(estimate.histogram, nats))


def stochastic_row(
    posterior: Posterior, estimate: Estimate, claim: Claim, classes: int, repeated: int = 0
) -> CertificateRow:
    """With probability 1 − δ − δ_mc, the stochastic network's error is at most the certificate.

    The two nested bounds are those of Dziugaite and Roy (2017), equation 6, arXiv:1703.11008.
    The ``repeated`` examples count as errors, on top of any that were drawn on them.
    """
    check_premises(claim, estimate.n)
    kl = kl_divergence(posterior.network.weights, posterior.prior)
    grid = grid_nats(grid_indices(posterior.prior, posterior.shared_variance))
    choice = math.log(claim.candidates)
    # Every candidate has its own estimate, so the choice is paid for in both shares of δ.
    empirical = error_bound(estimate, choice - math.log(claim.delta_mc))
    if repeated:
        empirical = min(1.0, UP * (empirical + repeated / estimate.n))
    prices = {t: math.log(len(claim.theorems)) + own_union_nats(t) for t in claim.theorems}
    bounds = {
        name: THEOREMS[name](
            empirical, estimate.n, kl + grid + price + choice - math.log(claim.delta)
        )
        for name, price in prices.items()
    }
    theorem = min(bounds, key=bounds.__getitem__)
    return CertificateRow(
        theorem=theorem,
        predictor="stochastic",
        prior=prior_name(posterior.seen),
        classes=classes,
        certificate=bounds[theorem],
        rigorous=True,
        n=estimate.n,
        error=estimate.error,
        delta=claim.delta,
        candidate_nats=choice,
        divergence=Divergence(kl, grid, prices[theorem]),
        monte_carlo=MonteCarlo(estimate.method, estimate.draws, empirical, claim.delta_mc),
    )


def majority_vote_row(stochastic: CertificateRow) -> CertificateRow:
    """Twice the certificate: where the vote errs, so does at least half of the posterior.

    It follows from the stochastic network's certificate, so both hold at once, for the same δ.
    This is the first-order bound of Masegosa et al. (2020), Theorem 1, arXiv:2007.13532.
    """
    assert stochastic.certificate is not None
    return replace(
        stochastic,
        theorem=f"{stochastic.theorem}_first_order",
        predictor="majority vote",
        certificate=min(1.0, 2 * stochastic.certificate),
        test_error=None,
    )


def certificate_rows(
    posterior: Posterior, scores: Scores, claim: Claim, classes: int, repeated: int = 0
) -> list[CertificateRow]:
    """For the stochastic network, for its vote and, if the prior was trained, for its mean."""
    stochastic = stochastic_row(posterior, scores.estimate, claim, classes, repeated)
    note = f"test_error is that of a vote of {scores.voters} draws"
    rows = [
        replace(stochastic, test_error=scores.test_error),
        replace(majority_vote_row(stochastic), test_error=scores.vote_test_error, note=note),
    ]
    if scores.prior_error is not None:
        held_out = hold_out_row(
            min(1.0, scores.prior_error + repeated / scores.estimate.n),
            scores.estimate.n,
            claim.delta + claim.delta_mc,  # nothing is sampled, so it may spend both shares
            claim.candidates,
            classes,
            predictor="prior mean",
            prior=stochastic.prior,
        )
        observed, tested = scores.prior_error, scores.prior_test_error
        rows.append(
            replace(held_out, error=observed, counted_error=held_out.error, test_error=tested)
        )
    return rows


def diverged_row(seen: int, claim: Claim, classes: int) -> CertificateRow:
    return CertificateRow(
        theorem=claim.theorems[0],
        predictor="stochastic",
        prior=prior_name(seen),
        classes=classes,
        note="training diverged",
    )


def curve_rows(
    posterior: Posterior, stochastic: CertificateRow, repeated: int = 0
) -> list[PosteriorCurveRow]:
    """From running averages, so ``bound_estimate`` is no certificate."""
    assert stochastic.n is not None
    assert stochastic.delta is not None
    nats = stochastic.cells()["union_nats"] - math.log(stochastic.delta)
    errors, kls = posterior.curve["error"].clip(0, 1).tolist(), posterior.curve["kl"].tolist()
    n, share = stochastic.n, repeated / stochastic.n
    return [
        PosteriorCurveRow(
            epoch=epoch,
            error=error,
            kl=kl,
            bound_estimate=maurer(min(1, error + share), n, kl + nats),
        )
        for epoch, (error, kl) in enumerate(zip(errors, kls, strict=True), start=1)
    ]
