"""The row of ``certificates.csv``. A family fills in the parts that its theorem has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from genbounds.certificates.statements import premises, subject


class CertificateCells(TypedDict, total=False):
    """The table's columns, which docs/certificates.md explains."""

    theorem: str
    predictor: str
    prior: str
    n: int | None
    kl: float
    union_nats: float
    prior_grid_nats: float | None
    theorem_nats: float | None
    candidate_nats: float | None
    mc_method: str
    mc_error: float | None
    mc_draws: int
    mc_error_bound: float | None
    delta: float | None
    delta_mc: float
    confidence: float | None
    certificate: float | None
    vacuous: bool
    test_error: float | None
    rigorous: bool
    passes: int | None
    epsilon: float | None
    kl_standard_error: float | None
    note: str
    posterior: str
    estimate: str
    claim: str
    picks: int | None
    errors: int | None
    bits: int | None
    surrogate_certificate: float | None
    subject: str
    premises: str
    baseline: float | None
    repeated: int


@dataclass(frozen=True)
class Divergence:
    """What a PAC-Bayes bound pays for its posterior, its prior and its theorem, in nats."""

    kl: float
    prior_grid_nats: float | None = None
    theorem_nats: float | None = None
    standard_error: float | None = None
    """Where the KL is an estimate."""


@dataclass(frozen=True)
class MonteCarlo:
    """How the empirical error of a stochastic predictor was estimated."""

    method: str
    draws: int
    error_bound: float | None = None
    delta: float = 0.0
    """The failure probability of ``error_bound``."""


@dataclass(frozen=True, kw_only=True)
class CertificateRow:
    theorem: str
    predictor: str
    prior: str
    classes: int
    certificate: float | None = None
    """None if there is none, and then the note says why."""
    rigorous: bool = False
    n: int | None = None
    """The number of scored examples."""
    error: float | None = None
    """On those."""
    delta: float | None = None
    candidate_nats: float | None = None
    divergence: Divergence | None = None
    monte_carlo: MonteCarlo | None = None
    test_error: float | None = None
    passes: int | None = None
    epsilon: float | None = None
    note: str = ""
    picks: int | None = None
    round_nats: float = 0.0
    """The price of stopping where it did."""
    errors: int | None = None
    bits: int | None = None
    surrogate_certificate: float | None = None
    baseline: float | None = None
    """The error of the best constant predictor on the scored examples."""
    repeated: int = 0
    """The scored examples that count as errors, since they may be copies."""
    counted_error: float | None = None
    """``error`` with those, where it is not estimated."""
    vouched: Sequence[str] = ()

    def cells(self) -> CertificateCells:
        cells = CertificateCells(
            theorem=self.theorem,
            predictor=self.predictor,
            prior=self.prior,
            n=self.n,
            rigorous=self.rigorous,
            test_error=self.test_error,
            passes=self.passes,
            epsilon=self.epsilon,
            note=self.note,
            picks=self.picks,
            errors=self.errors,
            bits=self.bits,
            surrogate_certificate=self.surrogate_certificate,
            subject=subject(self.theorem, self.predictor),
            premises="; ".join([premises(self.theorem, self.prior), *self.vouched]),
            baseline=self.baseline,
            repeated=self.repeated,
        )
        if self.certificate is None:
            return cells
        assert self.delta is not None
        # In the table, a part that the theorem does not have costs nothing.
        paid = self.divergence or Divergence(0.0, 0.0, self.round_nats)
        drawn = self.monte_carlo or MonteCarlo("exact", 0, self.counted_error or self.error)
        baseline = 1 - 1 / self.classes if self.baseline is None else self.baseline
        choices = (paid.prior_grid_nats, paid.theorem_nats, self.candidate_nats)
        return cells | CertificateCells(
            kl=paid.kl,
            kl_standard_error=paid.standard_error,
            union_nats=sum(nats or 0.0 for nats in choices),
            prior_grid_nats=paid.prior_grid_nats,
            theorem_nats=paid.theorem_nats,
            candidate_nats=self.candidate_nats,
            mc_method=drawn.method,
            mc_error=self.error,
            mc_draws=drawn.draws,
            mc_error_bound=drawn.error_bound,
            delta=self.delta,
            delta_mc=drawn.delta,
            confidence=round(1 - self.delta - drawn.delta, 15) if self.rigorous else None,
            certificate=self.certificate,
            vacuous=self.certificate >= baseline,
        )
