"""The auditor of PAC-Bayes certificates, for a stochastic network and for its majority vote."""

import math
from collections.abc import Iterator

import numpy as np

from genbounds.store.posterior import PosteriorFile
from genbounds.verify import formulas
from genbounds.verify.counts import Counts, claimed_counts, fresh_counts
from genbounds.verify.evidence import Evidence, Finding

FALSE_ALARM_NATS = math.log(1e7)


def audit_pac_bayes(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    file = evidence.file
    assert isinstance(file, PosteriorFile)
    claimed = claimed_counts(evidence.estimate, evidence.n, file.is_chain())
    if faults := [*evidence.common_faults(), *_premises(evidence, file, claimed)]:
        return Finding(faults)
    posterior, prior = file.gaussian("posterior"), file.gaussian("prior")
    kl = formulas.gaussian_kl(
        posterior.mean, posterior.variance, prior.mean, prior.variance, posterior.basis
    )
    if not math.isclose(evidence.number("kl"), kl, rel_tol=1e-7, abs_tol=1e-3):
        faults.append(f"the KL is {kl:.6f}, not {evidence.row['kl']}")
    faults += evidence.arithmetic_faults(_owed_nats(evidence, file), _bound(evidence, claimed, kl))
    if (fresh := fresh_counts(evidence, file, draws, rng)) is None:
        return Finding(faults)
    nats = FALSE_ALARM_NATS
    if not (fresh.lower(nats) <= claimed.upper(nats) and claimed.lower(nats) <= fresh.upper(nats)):
        faults.append(f"fresh draws give the error {fresh.error:.5f}, not {claimed.error:.5f}")
    return Finding(faults, _bound(evidence, fresh, kl))


def _premises(evidence: Evidence, file: PosteriorFile, claimed: Counts) -> Iterator[str]:
    posterior, prior, claim = file.gaussian("posterior"), file.gaussian("prior"), evidence.claim
    if any(
        not np.array_equal(prior.mean.get(name, ()), evidence.state[name])
        for name in {*prior.mean, *posterior.mean}
    ):
        yield "the prior's mean is not the weights that it is said to be"
    for name, array in (file.group("fixed") if "fixed" in file else {}).items():
        if not np.array_equal(array, evidence.state[name]):
            yield f"{name} is not drawn, and differs from the prior's"
    if set(posterior.basis) - {f"{k}weight" for k in (file.layers() if file.is_chain() else ())}:
        yield "something other than the weights of a chain's layer has a basis"
    variances = [*posterior.variance.values(), *prior.variance.values()]
    if not all((variance > 0).all() for variance in variances):
        yield "a variance is not positive"
    if not evidence.number("theorem_nats") >= math.log(len(claim["theorems"])) - 1e-9:
        yield "theorem_nats does not pay for the declared theorems"
    if evidence.row["theorem"].removesuffix(formulas.FIRST_ORDER) not in claim["theorems"]:
        yield f"the theorem {evidence.row['theorem']} was not declared"
    empirical = _empirical(evidence, claimed)
    if not math.isclose(evidence.number("mc_error_bound"), empirical, abs_tol=1e-8):
        yield f"mc_error_bound should be {empirical:.9f}"
    yield from evidence.delta_faults(claim["delta"], claim["delta_mc"])
    if not evidence.number("delta_mc") > 0:
        yield "the Monte Carlo estimate has no share of δ"
    other_error = abs(evidence.number("mc_error") - claimed.error) > 1e-12
    if evidence.number("mc_draws") != claimed.draws or other_error:
        yield f"the Monte Carlo job found the error {claimed.error} in {claimed.draws} draws"


def _owed_nats(evidence: Evidence, file: PosteriorFile) -> float:
    variances = [float(value) for value in file.group("prior/variance").values()]
    if file.shared_variance() and len(set(variances)) == 1:
        variances = variances[:1]
    for_theorem = math.log(len(evidence.claim["theorems"]))
    if evidence.row["theorem"].startswith("catoni"):
        for_theorem += math.log(len(formulas.CATONI_GRID))
    for_theorem = max(for_theorem, evidence.number("theorem_nats"))
    return evidence.number("candidate_nats") + formulas.grid_price(variances) + for_theorem


def _empirical(evidence: Evidence, counts: Counts) -> float:
    nats = evidence.number("candidate_nats") - math.log(evidence.claim["delta_mc"])
    return min(1.0, counts.upper(nats) + evidence.repeated / evidence.n)


def _bound(evidence: Evidence, counts: Counts, kl: float) -> float:
    empirical = _empirical(evidence, counts)
    nats = kl + evidence.number("union_nats") - math.log(evidence.number("delta"))
    return formulas.risk_bound(evidence.row["theorem"], empirical, evidence.n, nats)
