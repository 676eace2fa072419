"""The auditor of PAC-Bayes certificates, for a stochastic network and for its majority vote."""

import math
from collections.abc import Iterator

import numpy as np

from genbounds.store.posterior import ScoresFile
from genbounds.verify import formulas
from genbounds.verify.evidence import Evidence, Finding
from genbounds.verify.network import Network

FALSE_ALARM_NATS = math.log(1e7)


def audit_pac_bayes(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    file, prior = evidence.file, evidence.prior
    posterior = file.gaussian("posterior")
    network = Network(
        posterior.mean, posterior.variance, posterior.basis, file.layers(), file.convolutions()
    )
    if faults := [*evidence.common_faults(), *_premises(evidence, network)]:
        return Finding(faults)

    kl = formulas.gaussian_kl(
        posterior.mean, posterior.variance, prior.mean, prior.variance, posterior.basis
    )
    if not math.isclose(evidence.number("kl"), kl, rel_tol=1e-7, abs_tol=1e-3):
        faults.append(f"the KL is {kl:.6f}, not {evidence.row['kl']}")
    claimed, claimed_draws = evidence.number("mc_error"), evidence.number("mc_draws")
    bound = _bound(evidence, claimed, claimed_draws, kl)
    faults += evidence.arithmetic_faults(_owed_nats(evidence), bound)

    passes = math.ceil(draws / evidence.n)
    error, fresh_draws = network.error(evidence.scored, passes, rng), passes * evidence.n
    low, high = formulas.interval(error, FALSE_ALARM_NATS / fresh_draws)
    least, most = formulas.interval(claimed, FALSE_ALARM_NATS / claimed_draws)
    if not (low <= most and least <= high):
        faults.append(f"fresh draws give the error {error:.5f}, not {claimed:.5f}")
    return Finding(faults, _bound(evidence, error, fresh_draws, kl))


def _premises(evidence: Evidence, network: Network) -> Iterator[str]:
    claim = evidence.claim
    if set(network.basis) - {f"{network.layers[0]}weight"}:
        yield "a layer other than the first has a basis"
    variances = [*network.variance.values(), *evidence.prior.variance.values()]
    if not all((variance > 0).all() for variance in variances):
        yield "a variance is not positive"
    if not evidence.number("theorem_nats") >= math.log(len(claim["theorems"])) - 1e-9:
        yield "theorem_nats does not pay for the declared theorems"
    yield from evidence.delta_faults(claim["delta"], claim["delta_mc"])
    if not evidence.number("delta_mc") > 0:
        yield "the Monte Carlo estimate has no share of δ"
    made = ScoresFile(evidence.results_dir / evidence.row["estimate"]).load().estimate
    draws = made.passes * made.n if made.method == "per_example" else made.passes
    error = made.errors / (made.passes * made.n)
    if evidence.number("mc_draws") != draws or abs(evidence.number("mc_error") - error) > 1e-12:
        yield f"the Monte Carlo job found the error {error} in {draws} draws"


def _owed_nats(evidence: Evidence) -> float:
    variances = [float(value) for value in evidence.prior.variance.values()]
    if evidence.file.shared_variance() and len(set(variances)) == 1:
        variances = variances[:1]
    for_theorem = evidence.number("theorem_nats")
    if evidence.row["theorem"].startswith("catoni"):
        for_theorem = max(for_theorem, math.log(len(formulas.CATONI_GRID)))
    return evidence.number("candidate_nats") + formulas.grid_price(variances) + for_theorem


def _bound(evidence: Evidence, error: float, draws: float, kl: float) -> float:
    sampling_nats = evidence.number("candidate_nats") - math.log(evidence.number("delta_mc"))
    empirical = formulas.upper(error, sampling_nats / draws)
    nats = kl + evidence.number("union_nats") - math.log(evidence.number("delta"))
    return formulas.risk_bound(evidence.row["theorem"], empirical, evidence.n, nats)
