"""The auditor of disagreement: run both predictors on the test inputs, and count again."""

import math
from dataclasses import replace

import numpy as np

from genbounds.core.arrays import Array
from genbounds.store.examples import DatasetFile
from genbounds.store.rows import RowsFile
from genbounds.verify import formulas
from genbounds.verify.code_length import audit_code_length
from genbounds.verify.evidence import Evidence, Finding, as_cells, cached_evidence
from genbounds.verify.hold_out import network_logits
from genbounds.verify.network import count_errors, lead_for_ties
from genbounds.verify.pick_to_learn import audit_pick_to_learn, kernel_logits

SURROGATES = {"pick_to_learn": audit_pick_to_learn, "code_length": audit_code_length}


def audit_disagreement(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    claimed = evidence.file.input("surrogate", RowsFile)
    (row,) = claimed.load()["certificates"]
    if not row["rigorous"]:
        return Finding(["its surrogate has no certificate"])
    surrogate = cached_evidence(claimed.path.parents[2], as_cells(row))
    surrogate.trusted, surrogate.remarks = evidence.trusted, evidence.remarks
    surrogate.gaps = evidence.gaps
    both_shares = evidence.claim["delta"] + surrogate.claim["delta"]
    faults = [*evidence.common_faults(), *evidence.delta_faults(both_shares, 0)]
    faults += (
        f"of the surrogate, {k}" for k in SURROGATES[row["theorem"]](surrogate, draws, rng).faults
    )
    if not math.isclose(
        evidence.number("surrogate_certificate"), row["certificate"], rel_tol=1e-13
    ):
        faults.append(f"the surrogate's certificate is {row['certificate']}")
    if surrogate.claim["candidates"] < evidence.claim["candidates"]:
        faults.append("the surrogate pays for fewer choices than this row")
    test = surrogate.file.input("dataset", DatasetFile).test_set()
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
    """The inputs on which the two do not both put one class ahead by more than a tie."""
    own_lead, other_lead = (lead_for_ties(logits, logits, tie) for logits in (own, other))
    other = np.hstack([np.zeros_like(other), other]) if other.shape[1] == 1 else other
    beaten = other + other_lead < other.max(axis=1, keepdims=True)
    clear = beaten.sum(axis=1) == other.shape[1] - 1
    return int((~clear).sum()) + count_errors(own[clear], other.argmax(1)[clear], own_lead[clear])
