"""The hold-out bound: one fixed classifier, scored on examples that it never saw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from genbounds.certificates.binary_kl import upper_mean
from genbounds.certificates.row import CertificateRow
from genbounds.core.arrays import Array
from genbounds.core.errors import NotCovered
from genbounds.core.margins import margins
from genbounds.core.program import Program
from genbounds.networks.layers import Layer
from genbounds.networks.network import Network

ROUNDING = 1e-13  # of ln P, relative to the largest term that enters it


@dataclass(frozen=True)
class HoldOutClaim:
    delta: float
    candidates: int
    classes: int
    is_random: bool = False
    """Whether the model draws noise when scoring, which each example must then get afresh."""


def clopper_pearson(errors: int, n: int, nats: float) -> float:
    """The largest p with P(Binomial(n, p) ≤ errors) ≥ e^−nats, rounded up.

    Clopper and Pearson (1934); as a bound on an error, Langford (2005), *Tutorial on practical
    prediction theory for classification*, Theorem 3.3.

    >>> round(clopper_pearson(5, 100, math.log(20)), 9)
    0.102253378
    """
    counts = np.arange(errors + 1)
    choose = np.array(
        [math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) for k in counts]
    )
    slack = ROUNDING * (math.lgamma(n + 1) + nats + 1)
    low, high = 0.0, 1.0
    while errors < n and low < (p := (low + high) / 2) < high:
        terms = choose + counts * math.log(p) + (n - counts) * math.log1p(-p)
        if terms.max() + math.log(np.exp(terms - terms.max()).sum()) + slack < -nats:
            high = p
        else:
            low = p
    return high


def hold_out_row(
    error: float, n: int, delta: float, candidates: int, classes: int, *, predictor: str, prior: str
) -> CertificateRow:
    """With probability 1 − δ, the true error is at most kl⁻¹(error, ln(K/δ)/n), for each of K
    ``candidates`` at once. Hoeffding (1963), Theorem 1, and a union bound."""
    choice = math.log(candidates)
    return CertificateRow(
        theorem="hold_out",
        predictor=predictor,
        prior=prior,
        classes=classes,
        certificate=upper_mean(error, n, choice - math.log(delta)),
        rigorous=True,
        n=n,
        error=error,
        delta=delta,
        candidate_nats=choice,
    )


def predictor_row(
    logits: Array, y: Array, claim: HoldOutClaim, repeated: Sequence[int] = ()
) -> CertificateRow:
    """The same for the trained network itself, by the exact tail of the binomial. The examples at
    the positions ``repeated`` count as errors."""
    n, wrong = len(y), ~(margins(logits, y) > 0)
    error = int(wrong.sum()) / n
    wrong[list(repeated)] = True
    counted, nats = int(wrong.sum()), math.log(claim.candidates) - math.log(claim.delta)
    predictor = "noisy" if claim.is_random else "deterministic"
    sizes = (error, n, claim.delta, claim.candidates, claim.classes)
    return replace(
        hold_out_row(*sizes, predictor=predictor, prior="none"),
        certificate=clopper_pearson(counted, n, nats),
        counted_error=counted / n,
        test_error=error,
    )


def logits_of(network: Network, x: Array, alone: bool, device: str = "cpu", seed: int = 0) -> Array:
    """A user's own module must score each input ``alone``."""
    if not alone:
        return network.predictor(device)(x)
    from genbounds.certificates.rescoring import in_pairs, scored_alone  # planning loads no torch

    return scored_alone(in_pairs(network.predictor(device)), x, seed)


def diverged_row(claim: HoldOutClaim) -> CertificateRow:
    return CertificateRow(
        theorem="hold_out",
        predictor="deterministic",
        prior="none",
        classes=claim.classes,
        note="training diverged",
    )


def blueprint_of(network: Network) -> list[Layer] | Program | None:
    """What an audit needs to run it: its layers if it is a ReLU chain, or else its program."""
    try:
        return network.architecture.layers()
    except NotCovered:
        if not network.architecture.parameter_names():
            return None
        from genbounds.networks.exporting import program_of

        return program_of(network)
