"""The hold-out bound: one fixed classifier, scored on examples that it never saw."""

import math

from genbounds.certificates.binary_kl import upper_mean
from genbounds.certificates.row import CertificateRow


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
