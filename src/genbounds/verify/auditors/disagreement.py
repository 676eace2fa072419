"""The auditor of disagreement: run both predictors on the test inputs, and count again."""

import math
from dataclasses import replace

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.store.certificate import CertificateFile
from genbounds.store.examples import DatasetFile
from genbounds.store.rows import RowsFile
from genbounds.verify import formulas
from genbounds.verify.auditors import code_length, pick_to_learn
from genbounds.verify.auditors.hold_out import network_logits
from genbounds.verify.auditors.pick_to_learn import kernel_logits
from genbounds.verify.evidence import (
    Auditor,
    Evidence,
    Finding,
    as_cells,
    on_sample,
    on_test_set,
    saved_evidence,
)
from genbounds.verify.network import lead_for_ties
from genbounds.verify.premises import repeated_rows
from genbounds.verify.risks import ERROR, risk_of

SURROGATES = pick_to_learn.AUDITORS | code_length.AUDITORS


def _surrogate(evidence: Evidence) -> tuple[Evidence, Examples]:
    """Return the surrogate's evidence, and the scored inputs in the form that it takes."""
    if evidence.is_saved:
        file = CertificateFile(evidence.file.path, within="surrogate")
        surrogate = saved_evidence(file, as_cells(file.row()))
        evidence.labels = surrogate.scored.y
        is_shared = set(
            np.flatnonzero(repeated_rows(evidence.scored.x, surrogate.scored.x)[: evidence.n])
        )
        if evidence.premises.repeats != "draws" and is_shared - set(evidence.premises.repeated):
            evidence.faults.append("the surrogate saw inputs that are not counted as differences")
        return surrogate, evidence.scored
    claimed = evidence.file.input("surrogate", RowsFile)
    (row,) = claimed.load()["certificates"]
    surrogate = on_sample(claimed.path.parents[2], as_cells(row))
    return surrogate, surrogate.file.input("dataset", DatasetFile).test_set()


def _audit(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    surrogate, test = _surrogate(evidence)
    row = surrogate.row
    if row["rigorous"].lower() != "true" or risk_of(surrogate.claim)[1] != "error":
        return Finding(["its surrogate has no certificate"])
    surrogate.trusted, surrogate.remarks = evidence.trusted, evidence.remarks
    surrogate.gaps = evidence.gaps
    both_shares = evidence.claim["delta"] + surrogate.claim["delta"]
    faults = [*evidence.common_faults(), *evidence.delta_faults(both_shares, 0)]
    found = SURROGATES[row["theorem"], row["predictor"]].audit(surrogate, draws, rng)
    faults += (f"of the surrogate, {fault}" for fault in found.faults)
    if not math.isclose(
        evidence.number("surrogate_certificate"), float(row["certificate"]), rel_tol=1e-13
    ):
        faults.append(f"the surrogate's certificate is {row['certificate']}")
    if surrogate.claim["candidates"] < evidence.claim["candidates"]:
        faults.append("the surrogate pays for fewer choices than this row")
    if not np.array_equal(test.y, evidence.scored.y):
        faults.append("the two predictors were given different test sets")
    if faults:
        return Finding(faults)
    n, differences, choices = (
        evidence.n,
        round(evidence.number("errors")),
        evidence.number("candidate_nats"),
    )

    def bound(count: int) -> float:
        nats = choices - math.log(evidence.claim["delta"])
        return min(
            1.0,
            float(row["certificate"])
            + formulas.binomial_upper(evidence.with_repeats(count), n, nats),
        )

    faults += evidence.arithmetic_faults(choices, bound(differences))
    if math.isnan(found.fresh_certificate):  # The surrogate's own errors were not counted again.
        return Finding(faults)
    own = network_logits(evidence)
    if surrogate.file.settings().get("kernel"):
        other: Array | None = kernel_logits(surrogate, test.flat)
    else:
        other = network_logits(replace(surrogate, scored=test))
    if own is None or other is None:
        return Finding(faults)
    fewest, most = (_differences(own, other, share) for share in (1e-6, 1e-4))
    if not fewest <= differences <= most:
        faults.append(f"the predictors differ on {fewest} inputs, not {differences}")
    return Finding(faults, bound(fewest))


def _differences(own: Array, other: Array, tie: float) -> int:
    """Count the inputs on which the two do not both put one class ahead by more than a tie."""
    own_lead, other_lead = (lead_for_ties(logits, logits, tie) for logits in (own, other))
    other = np.hstack([np.zeros_like(other), other]) if other.shape[1] == 1 else other
    beaten = other + other_lead < other.max(axis=1, keepdims=True)
    clear = beaten.sum(axis=1) == other.shape[1] - 1
    return int((~clear).sum()) + ERROR.count(own[clear], other.argmax(1)[clear], own_lead[clear])


AUDITORS = {("disagreement", "deterministic"): Auditor(on_test_set, _audit)}
