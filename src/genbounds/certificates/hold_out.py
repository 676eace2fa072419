"""The hold-out bound: one fixed classifier, scored on examples that it never saw."""

import math
from dataclasses import dataclass, replace

import numpy as np

from genbounds.certificates.binary_kl import upper_mean
from genbounds.certificates.row import CertificateRow
from genbounds.core.arrays import Examples, Predictor, chunks
from genbounds.core.errors import NotCovered
from genbounds.core.margins import margins
from genbounds.core.program import Program
from genbounds.networks.layers import Layer
from genbounds.networks.network import Checkpoint, Network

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


def predictor_row(predict: Predictor, test: Examples, claim: HoldOutClaim) -> CertificateRow:
    """The same for the trained network itself, by the exact tail of the binomial."""
    n = len(test.y)
    parts = chunks(n, 1 if claim.is_random else n)
    errors = sum(int((~(margins(predict(test.x[k]), test.y[k]) > 0)).sum()) for k in parts)
    predictor = "noisy" if claim.is_random else "deterministic"
    sizes = (errors / n, n, claim.delta, claim.candidates, claim.classes)
    return replace(
        hold_out_row(*sizes, predictor=predictor, prior="none"),
        certificate=clopper_pearson(errors, n, math.log(claim.candidates) - math.log(claim.delta)),
        test_error=errors / n,
    )


def checkpoint_row(
    checkpoint: Checkpoint, test: Examples, claim: HoldOutClaim, device: str
) -> CertificateRow:
    if not checkpoint.diverged:
        if claim.is_random:
            from genbounds.core.torch_state import seed_torch  # planning loads no torch

            seed_torch(0)
        return predictor_row(checkpoint.network.predictor(device), test, claim)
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
