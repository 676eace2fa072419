"""Certificates of one fixed predictor, each from a few counts."""

import math
from dataclasses import dataclass, replace

from genbounds.certificates.hold_out import clopper_pearson
from genbounds.certificates.pick_to_learn.bound import compression_bound
from genbounds.certificates.row import CertificateRow
from genbounds.certificates.ties import UNDECIDED
from genbounds.core.arrays import Array


@dataclass(frozen=True)
class CountClaim:
    """All of it is fixed before the data is seen."""

    delta: float
    candidates: int
    classes: int

    @property
    def nats(self) -> float:
        return math.log(self.candidates) - math.log(self.delta)


@dataclass(frozen=True)
class Counts:
    """What a search for a predictor found. It has ``picks`` or ``bits``."""

    n: int
    errors: int
    """On the examples that were not picked."""
    test_error: float | None = None
    picks: int | None = None
    round_nats: float = 0.0
    bits: int | None = None


def _row(theorem: str, bound: float, counts: Counts, claim: CountClaim) -> CertificateRow:
    return CertificateRow(
        theorem=theorem,
        predictor="deterministic",
        prior="none",
        classes=claim.classes,
        certificate=bound,
        rigorous=True,
        n=counts.n,
        error=counts.errors / max(1, counts.n - (counts.picks or 0)),
        delta=claim.delta,
        candidate_nats=math.log(claim.candidates),
        round_nats=counts.round_nats,
        test_error=counts.test_error,
        picks=counts.picks,
        errors=counts.errors,
        bits=counts.bits,
    )


def counted_row(counts: Counts, claim: CountClaim, repeated: int = 0) -> CertificateRow:
    """By the picks and the errors on the rest, which together are a preferent compression. Or by
    Occam's bound: the hold-out bound with the share 2^−bits of δ, and Kraft's inequality; Langford
    (2005), *Tutorial on practical prediction theory for classification*, §4.

    The ``repeated`` examples are added to the errors.
    """
    errors = min(counts.n, counts.errors + repeated)
    if counts.picks is not None:
        nats = claim.nats + counts.round_nats
        bound = compression_bound(counts.picks + errors, counts.n, nats)
        return _row("pick_to_learn", bound, counts, claim)
    assert counts.bits is not None
    bound = clopper_pearson(errors, counts.n, claim.nats + counts.bits * math.log(2))
    return replace(_row("code_length", bound, counts, claim), prior="initialisation")


def disagreement_row(
    own: Array, other: Array, surrogate: CertificateRow, claim: CountClaim, repeated: int = 0
) -> CertificateRow:
    """From two predictors' decisions on inputs that neither has seen. Where the first errs, the
    second errs or differs, so the first's error is at most the second's certificate plus a bound on
    the share of differences. Bazinet, Zantedeschi and Germain (2026), arXiv:2602.23128."""
    assert surrogate.certificate is not None
    assert surrogate.delta is not None
    counts = Counts(len(own), int(((own != other) | (own == UNDECIDED)).sum()))
    share = clopper_pearson(min(counts.n, counts.errors + repeated), counts.n, claim.nats)
    bound = min(1.0, math.nextafter(surrogate.certificate + share, 2))
    return replace(
        _row("disagreement", bound, counts, claim),
        delta=surrogate.delta + claim.delta,
        surrogate_certificate=surrogate.certificate,
    )
