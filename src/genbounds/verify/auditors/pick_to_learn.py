"""The auditor of Pick-to-Learn: hand the learner the picks alone, replay it, and count again."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import pdist

from genbounds.core.arrays import Array, Examples, chunks
from genbounds.core.streams import stream
from genbounds.verify import formulas
from genbounds.verify.auditors.hold_out import network_logits
from genbounds.verify.evidence import Auditor, Evidence, Finding, Learn, on_sample
from genbounds.verify.network import counts_with_ties

OTHERS = 3000  # Each replayed round is shown to pass over so many unpicked examples.
NEAR = 1e-4  # This is a share of the largest logit.


def audit_pick_to_learn(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    if faults := [*evidence.common_faults(), *evidence.delta_faults(evidence.claim["delta"], 0)]:
        return Finding(faults)
    file, n = evidence.file, evidence.n
    rule, picks, number = file.settings()["rule"], file.array("picks"), file.attribute("round")
    sizes, errors = file.array("curve")[: number + 1, 0].tolist(), round(evidence.number("errors"))
    if not (np.isin(picks, np.arange(n)).all() and 0 <= errors <= n - len(picks)):
        return Finding([f"its picks or its errors are out of range for {n} examples"])
    if not len(picks) == len(np.unique(picks)) == sizes[-1] == evidence.number("picks"):
        return Finding(
            [f"{len(np.unique(picks))} examples were picked, not {evidence.row['picks']}"]
        )
    owed = evidence.number("candidate_nats")
    owed += math.log(len(rule["stops"]) or (number + 1) * (number + 2))
    nats = owed - math.log(evidence.number("delta"))
    faults += evidence.arithmetic_faults(
        owed, formulas.compression_upper(len(picks) + evidence.with_repeats(errors), n, nats)
    )
    if faults or evidence.is_saved:  # A saved certificate does not hold its learner.
        return Finding(faults)

    rest = np.setdiff1d(np.arange(n), picks)
    shown = np.concatenate([picks, rng.permutation(rest)[:OTHERS]])
    examples, kernel = evidence.scored.take(shown), file.settings()["kernel"]
    if kernel:
        machine = _Kernel(examples, sizes, kernel, file.settings()["classes"])
        logits: Array | None = machine.final_logits(evidence.scored.flat)
        replayed, stored = machine.rounds(), evidence.state["coefficients"]
        if not np.allclose(machine.coefficients, stored, rtol=0, atol=1e-3 * _size(stored)):
            faults.append("the picks alone give other coefficients")
        if not math.isclose(evidence.state["bandwidth"], machine.width, rel_tol=1e-6):
            faults.append(f"the picks and the settings give the bandwidth {machine.width:.6g}")
    else:
        logits = network_logits(evidence)
        learn = (
            evidence.trusted.learner(file) if evidence.trusted.learner else "no learner is at hand"
        )
        if isinstance(learn, str):
            evidence.gaps.append(f"the training was not replayed, as {learn}")
        replayed = iter(()) if isinstance(learn, str) else _rounds(learn, examples, sizes)
    tags = stream(rule["seed"], "pick order").permutation(n)
    faults += _schedule_faults(sizes, rule, picks, tags, evidence.scored.y)
    last = None
    for count, following, last in zip(sizes, [*sizes[1:], None], replayed, strict=False):
        if following and (
            fault := _round_fault(last, examples.y, tags[shown], count, following, rule)
        ):
            return Finding([*faults, f"with {count} picks, {fault}"])
    if logits is None:
        return Finding(faults)
    if last is not None and not np.allclose(
        last, logits[shown], rtol=0, atol=1e-3 * _size(last), equal_nan=True
    ):
        faults.append("the picks alone give another predictor")
    found = _margins(logits[rest], evidence.scored.y[rest])
    wrong = int((~(found > 0)).sum())
    if errors not in counts_with_ties(
        logits[rest], evidence.scored.y[rest], logits[picks], evidence.risk
    ):
        faults.append(f"the predictor errs on {wrong} unpicked examples, not {errors}")
    is_stop = any([0, *sizes][-2] < stop <= sizes[-1] for stop in rule["stops"])
    if rule["stops"] and not is_stop and (found < rule["margin"] - NEAR * _size(logits)).any():
        faults.append(f"it stopped at {sizes[-1]} picks, which is no declared stop")
    return Finding(
        faults, formulas.compression_upper(len(picks) + evidence.with_repeats(wrong), n, nats)
    )


def kernel_logits(evidence: Evidence, x: Array) -> Array:
    file = evidence.file
    picks, first = evidence.scored.take(file.array("picks")), file.array("curve")[0, 0]
    sizes = [first, len(picks.y)]
    return _Kernel(
        picks, sizes, file.settings()["kernel"], file.settings()["classes"]
    ).final_logits(x)


def _size(values: Array) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _margins(logits: Array, y: Array) -> Array:
    logits = np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits
    is_true = np.arange(logits.shape[1]) == y[:, None]
    return np.asarray(logits[is_true] - np.where(is_true, -np.inf, logits).max(axis=1), float)


def _rounds(learn: Learn, examples: Examples, sizes: Sequence[int]) -> Iterator[Array]:
    return (learn(examples.take(slice(count)))(examples.x) for count in sizes)


def _schedule_faults(
    sizes: Sequence[int], rule: Mapping[str, Any], picks: Array, tags: Array, y: Array
) -> Iterator[str]:
    earliest = [np.sort(tags[y == label])[: rule["first"]] for label in np.unique(y)]
    if not np.array_equal(np.sort(np.concatenate(earliest)), tags[picks[: sizes[0]]]):
        yield "the first picks are not the first of each class"
    if any((np.diff(part) < 0).any() for part in np.split(tags[picks], sizes)):
        yield "the order within a round is not the seed's, and so may carry a message"


def _round_fault(
    logits: Array, y: Array, tags: Array, count: int, following: int, rule: Mapping[str, Any]
) -> str:
    """The rows from ``count`` to ``following`` must be the ones that the rule picks."""
    found = np.nan_to_num(_margins(logits, y), nan=-np.inf)
    near, new, later = NEAR * _size(logits), slice(count, following), slice(following, None)
    allowed = min(
        max(1, int(rule["growth"] * count)), [rule["max_picks"], *rule["stops"]][-1] - count
    )
    if not 0 < following - count <= allowed or found[new].max() > rule["margin"] + near:
        return "the rule would not have picked the next ones"
    ranks = {"worst": found, "nearest": -found, "random": tags}[rule["order"]]
    lead = 0 if rule["order"] == "random" else near
    is_ahead = (ranks[later] < ranks[new].max() - lead) | (following - count < allowed)
    if (is_ahead & (found[later] < rule["margin"] - near)).any():
        return "the rule would have picked another example"
    return ""


class _Kernel:
    """The first rows of ``examples`` are the picks."""

    def __init__(
        self, examples: Examples, sizes: Sequence[int], settings: Mapping[str, Any], classes: int
    ) -> None:
        x, self._sizes = examples.flat.astype(float), sizes
        self._centres, distances = x[: sizes[-1]], pdist(x[: sizes[0]])
        self.width = settings["bandwidth"] or (np.median(distances) if len(distances) else 0) or 1
        gram = self._with_centres(x)
        factor = linalg.cholesky(gram[: sizes[-1]] + settings["ridge"] * np.eye(sizes[-1]), True)
        targets = examples.y[: sizes[-1], None] == np.arange(classes)
        # In this basis, each round's predictor is a partial sum of the last one's.
        self._basis = linalg.solve_triangular(factor, gram.T, lower=True)
        self._along = linalg.solve_triangular(factor, targets.astype(float), lower=True)
        self.coefficients = linalg.solve_triangular(factor.T, self._along)

    def _with_centres(self, x: Array) -> Array:
        squares = (x**2).sum(1)[:, None] + (self._centres**2).sum(1) - 2 * x @ self._centres.T
        return np.asarray(np.exp(-squares.clip(0) / (2 * self.width**2)))

    def rounds(self) -> Iterator[Array]:
        return (self._basis[:count].T @ self._along[:count] for count in self._sizes)

    def final_logits(self, x: Array) -> Array:
        parts = (x[rows].astype(float) for rows in chunks(len(x), 2000))
        return np.vstack([self._with_centres(part) @ self.coefficients for part in parts])


AUDITORS = {("pick_to_learn", "deterministic"): Auditor(on_sample, audit_pick_to_learn)}
