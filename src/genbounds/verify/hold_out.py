"""The auditor of hold-out bounds: count the errors again, and invert the binary kl."""

import math

import numpy as np

from genbounds.verify import formulas
from genbounds.verify.evidence import Evidence, Finding
from genbounds.verify.network import Network


def audit_hold_out(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    both_shares = evidence.claim["delta"] + evidence.claim["delta_mc"]
    faults = [*evidence.common_faults(), *evidence.delta_faults(both_shares, 0)]
    if faults:
        return Finding(faults)
    budget = (evidence.number("union_nats") - math.log(evidence.number("delta"))) / evidence.n
    claimed = evidence.number("mc_error")
    bound = formulas.upper(claimed, budget)
    faults += evidence.arithmetic_faults(evidence.number("candidate_nats"), bound)
    if evidence.number("kl") != 0:
        faults.append(f"a hold-out bound has no KL, and the row says {evidence.row['kl']}")

    mean, file = evidence.prior.mean, evidence.file
    no_noise = {name: np.zeros_like(array) for name, array in mean.items()}
    network = Network(mean, no_noise, {}, file.layers(), file.convolutions())
    error = network.error(evidence.scored, 1, rng)
    if not abs(error - claimed) * evidence.n < 1e-6:
        faults.append(f"fresh draws give the error {error:.5f}, not {claimed:.5f}")
    return Finding(faults, formulas.upper(error, budget))
