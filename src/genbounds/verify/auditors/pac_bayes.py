"""The auditor of PAC-Bayes certificates, for a stochastic network, its vote and a prior's mean."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from genbounds.core.repeats import count_shared
from genbounds.store.checkpoint import CheckpointFile, InitialFile
from genbounds.store.containment import in_cache
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.graph import WithGraph
from genbounds.verify import formulas
from genbounds.verify.auditors.hold_out import FALSE_ALARM_NATS, FRESH_DRAWS, audit_held_out
from genbounds.verify.counts import Counts, claimed_counts, fresh_counts, stored_gaussian
from genbounds.verify.evidence import Auditor, Evidence, Finding
from genbounds.verify.premises import of_cached


def _gather(results_dir: Path, row: Mapping[str, str]) -> Evidence:
    file, estimate, claimed = (
        WithGraph(in_cache(results_dir, row[name])) for name in ("posterior", "estimate", "claim")
    )
    start = file.input("start", CheckpointFile)
    trained = start.input("checkpoint", CheckpointFile) if "checkpoint" in start.inputs() else start
    # What the prior saw is read from its own training job, not from the posterior's claim.
    seen: int = trained.settings().get("first", 0)
    if seen:
        state = trained.weights_after(start.attribute("epochs"))
    else:
        state = trained.input("initial", InitialFile).weights()
    drawn = file.input("sample", SampleFile)
    dataset = (file if "dataset" in file.inputs() else estimate).input("dataset", DatasetFile)
    scored = (sample := drawn.load(dataset.path)).take(slice(seen, None))
    premises = of_cached(row, claimed, dataset, drawn, seen)
    claim = claimed.settings() | claimed.settings().get("claim", {})  # Earlier releases nest it.
    evidence = Evidence(row, claim, scored, state, file, estimate, premises, dataset)
    if row["prior"] != ("split" if seen else "initialisation"):
        evidence.faults.append(f"the prior saw {seen} examples, and is called {row['prior']!r}")
    if not {row["posterior"], row["estimate"]} <= set(claimed.inputs().values()):
        evidence.faults.append("the claim is about another posterior")
    if trained.inputs()["sample"] != file.inputs()["sample"]:
        evidence.faults.append("the prior and the posterior come from different samples")
    if estimate.inputs()["posterior"] != row["posterior"]:
        evidence.faults.append("the errors were counted for another posterior")
    if estimate.settings().get("risk") != claim.get("risk"):
        evidence.faults.append("the errors were counted by another risk")
    # A file's inputs may repeat by chance, and synthetic ones never do.
    if "indices" in drawn:
        if len(np.unique(drawn.array("indices"))) < len(sample.y):
            evidence.faults.append("the sample takes a row twice")
    elif seen and count_shared(scored.x, sample.x[:seen]):
        evidence.faults.append("some scored inputs are among the prior's")
    return evidence


def _audit(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    file = evidence.file
    claimed = claimed_counts(evidence.estimate, evidence.n, file.is_chain())
    if faults := [*evidence.common_faults(), *_premises(evidence, file, claimed)]:
        return Finding(faults)
    posterior, prior = stored_gaussian(file, "posterior"), stored_gaussian(file, "prior")
    kl = formulas.gaussian_kl(
        posterior.mean, posterior.variance, prior.mean, prior.variance, posterior.basis
    )
    if not math.isclose(evidence.number("kl"), kl, rel_tol=1e-7, abs_tol=1e-3):
        faults.append(f"the KL is {kl:.6f}, not {evidence.row['kl']}")
    faults += evidence.arithmetic_faults(_owed_nats(evidence, file), _bound(evidence, claimed, kl))
    if (fresh := fresh_counts(evidence, posterior, draws, rng)) is None:
        return Finding(faults)
    nats = FALSE_ALARM_NATS
    if not (fresh.lower(nats) <= claimed.upper(nats) and claimed.lower(nats) <= fresh.upper(nats)):
        faults.append(f"fresh draws give the error {fresh.error:.5f}, not {claimed.error:.5f}")
    return Finding(faults, _bound(evidence, fresh, kl))


def _premises(evidence: Evidence, file: WithGraph, claimed: Counts) -> Iterator[str]:
    posterior, prior, claim = (
        stored_gaussian(file, "posterior"),
        stored_gaussian(file, "prior"),
        evidence.claim,
    )
    if any(
        not np.array_equal(prior.mean.get(name, ()), evidence.state[name])
        for name in {*prior.mean, *posterior.mean}
    ):
        yield "the prior's mean is not the weights that it is said to be"
    for name, array in (file.group("fixed") if "fixed" in file else {}).items():
        if not np.array_equal(array, evidence.state[name]):
            yield f"{name} is not drawn, and differs from the prior's"
    if set(posterior.basis) - {f"{k}weight" for k in (file.prefixes() if file.is_chain() else ())}:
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


def _owed_nats(evidence: Evidence, file: WithGraph) -> float:
    variances = [float(value) for value in file.group("prior/variance").values()]
    if file.attribute("shared_variance") and len(set(variances)) == 1:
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


def _audit_prior_mean(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    def bound(errors: int, n: int, nats: float) -> float:
        return formulas.upper(errors / n, nats / n)

    both_shares = evidence.claim["delta"] + evidence.claim["delta_mc"]
    return audit_held_out(evidence, both_shares, bound, is_exact=False)


_STOCHASTIC = Auditor(_gather, _audit, for_any_risk=True, fresh=FRESH_DRAWS)
_VOTE = _STOCHASTIC._replace(for_any_risk=False)
AUDITORS = {
    **{(theorem, "stochastic"): _STOCHASTIC for theorem in formulas.THEOREMS},
    **{(theorem + formulas.FIRST_ORDER, "majority vote"): _VOTE for theorem in formulas.THEOREMS},
    ("hold_out", "prior mean"): _STOCHASTIC._replace(audit=_audit_prior_mean),
}
