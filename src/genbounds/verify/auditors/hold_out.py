"""The auditors of hold-out bounds: count the errors again, and work out the bound."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from genbounds.core.arrays import Array, chunks
from genbounds.verify import formulas
from genbounds.verify.evidence import Auditor, Evidence, Finding, on_test_set
from genbounds.verify.network import Network

NEAR_TIE = 1e-5  # Another order of float32 sums may undo a lead of this share of a logit.
MOST_NEAR_TIES = 1e-3  # This is a share of the examples.
FALSE_ALARM_NATS = math.log(1e7)
FRESH_DRAWS = "fresh draws give"


def network_logits(evidence: Evidence) -> Array | None:
    """Run the network on the scored examples, unless it was not recorded."""
    file, state, x = evidence.file, evidence.state, evidence.scored.flat
    if file.is_chain():
        no_noise = {name: np.zeros_like(array) for name, array in state.items()}
        return Network(state, no_noise, {}, file.prefixes(), file.convolutions()).mean_logits(x)
    if (program := file.program()) is None:
        return None
    from genbounds.verify.program import Machine  # It loads torch.

    machine = Machine(program)
    rows = 1 if evidence.claim.get("is_random") else len(x)  # Each gets its own noise.
    return np.vstack([machine.logits(state, x[part]) for part in chunks(len(x), rows)])


def _draws_noise(evidence: Evidence) -> bool:
    import torch

    before = torch.get_rng_state()
    network_logits(replace(evidence, scored=evidence.scored.take(slice(1))))
    return not torch.equal(before, torch.get_rng_state())


def _can_have_counted(errors: int, logits: Array, evidence: Evidence, is_random: bool) -> bool:
    count_errors, y = evidence.risk.count, evidence.scored.y
    found, n = count_errors(logits, y), len(y)
    if is_random:
        fewer, more = (
            formulas.interval(k / n, FALSE_ALARM_NATS / n) for k in sorted((found, errors))
        )
        return more[0] <= fewer[1]
    winning = np.abs(np.nan_to_num(logits.max(axis=1, keepdims=True), posinf=0, neginf=0))
    lead = NEAR_TIE * (winning + np.median(winning))
    within_ties = count_errors(logits, y, -lead) <= errors <= count_errors(logits, y, lead)
    return within_ties and abs(found - errors) <= 2 + MOST_NEAR_TIES * n


def audit_held_out(
    evidence: Evidence, delta: float, bound: Callable[[int, int, float], float], is_exact: bool
) -> Finding:
    """Unless ``is_exact``, a repeated input on which the network errs may count twice."""
    if faults := [*evidence.common_faults(), *evidence.delta_faults(delta, 0)]:
        return Finding(faults)
    n, y, claimed = evidence.n, evidence.scored.y, evidence.number("mc_error")
    nats = evidence.number("union_nats") - math.log(evidence.number("delta"))
    if abs(claimed * n - (errors := round(claimed * n))) > 1e-6:
        return Finding([f"the error {claimed} is no whole number of {n} examples"])
    counted, most = round(evidence.number("mc_error_bound") * n), evidence.with_repeats(errors)
    if not (max(errors, evidence.repeated) if is_exact else most) <= counted <= most:
        faults.append(
            f"mc_error_bound does not count {errors} errors and {evidence.repeated} repeats"
        )
    faults += evidence.arithmetic_faults(evidence.number("candidate_nats"), bound(counted, n, nats))
    if evidence.number("kl") != 0:
        faults.append(f"a hold-out bound has no KL, and the row says {evidence.row['kl']}")
    if (logits := network_logits(evidence)) is None:
        return Finding(faults)
    # Two counts of a random network differ by chance, so the claim that it is one gets checked.
    is_random = bool(evidence.claim.get("is_random")) and not evidence.file.is_chain()
    if is_random and not _draws_noise(evidence):
        evidence.gaps.append("its noise was not recorded, as it does not come from torch")
    count_errors = evidence.risk.count
    found = count_errors(logits, y)
    if not _can_have_counted(errors, logits, evidence, is_random):
        faults.append(f"fresh draws give the error {found / n:.5f}, not {claimed:.5f}")
    if is_exact and evidence.repeated:
        logits[evidence.premises.repeated] = np.nan  # That is right for no label.
        if not _can_have_counted(counted, logits, evidence, is_random):
            faults.append(
                f"with the repeats, it has {count_errors(logits, y)} errors, not {counted}"
            )
    fresh = count_errors(logits, y) if is_exact else evidence.with_repeats(found)
    return Finding(faults, bound(fresh, n, nats))


def _audit(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    return audit_held_out(evidence, evidence.claim["delta"], formulas.binomial_upper, is_exact=True)


_AUDITOR = Auditor(on_test_set, _audit, for_any_risk=True, fresh=FRESH_DRAWS)
AUDITORS = {("hold_out", "deterministic"): _AUDITOR, ("hold_out", "noisy"): _AUDITOR}
