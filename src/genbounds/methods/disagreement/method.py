"""The bound by disagreement: Bazinet, Zantedeschi and Germain (2026), arXiv:2602.23128."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from genbounds.certificates.binomial import clopper_pearson
from genbounds.certificates.method import Fit, Refused, Result, Rigorous, require_deterministic
from genbounds.certificates.premises import WITHHELD
from genbounds.certificates.row import About, Bound, Parts, confidence_part
from genbounds.core.arrays import Array, Row, Weights
from genbounds.core.runtime import Runtime
from genbounds.core.settings import OpenShare
from genbounds.methods.hold_out.method import Unchanged
from genbounds.networks.facts import ModelFacts
from genbounds.store.hdf5 import Entries
from genbounds.task.risks import Risk
from genbounds.task.task import Task
from genbounds.task.ties import UNDECIDED, decisions


def _parts(row: Any) -> Parts:
    base, differ = row.surrogate_certificate, f"{row.errors:,.0f} of {row.n:,.0f}"
    return [
        ("The surrogate's certificate", base),
        (f"The two differ on {differ} unlabelled inputs", min(1, base + row.errors / row.n)),
        confidence_part(row),
    ]


DISAGREEMENT = About(
    theorem="disagreement",
    predictor="deterministic",
    subject="the trained network, unchanged",
    premises="a certified surrogate, and inputs that neither predictor saw, from the same "
    "distribution as the surrogate's examples",
    meaning="Where the trained network errs, a surrogate errs too or differs from it. The "
    "surrogate has a certificate B, and unlabelled inputs give a hold-out bound D on the "
    "differences.",
    formula="L ≤ B + D",
    source="Bazinet, Zantedeschi and Germain (2026), arXiv:2602.23128.",
    sentence=(
        "With a certified surrogate and {0.n:,.0f} unlabelled inputs",
        "the trained network, unchanged,",
    ),
    label="trained, by surrogate",
    needs_convergence=False,
    quantities={"disagreement": "certificate"},
    caption="By a surrogate, what is observed is how often the two differ.",
    parts=_parts,
)


class Surrogate(NamedTuple):
    """The task's auxiliary is a deterministic predictor that has a certificate."""

    row: Row
    decisions: Array
    """These are its classes for the task's test inputs."""
    entries: Callable[[], Entries] = Entries


@dataclass(frozen=True)
class Differences(Result):
    n: int
    count: int
    test_error: float | None
    surrogate: Row


class Disagreement(Rigorous):
    """A certificate for the trained network itself, from a certified surrogate and the test inputs
    without their labels, in `certificates.csv`. The hold-out bound is shown beside it."""

    key = "disagreement"
    about = (DISAGREEMENT,)
    scores_test_set = True

    delta: OpenShare = 0.01
    """The failure probability of the count of differences. The surrogate's δ is added to it."""

    def require(self, facts: ModelFacts | None, n: int, risk: Risk) -> None:
        super().require(facts, n, risk)
        require_deterministic(facts)

    def require_surrogate(self, key: str, delta: float, candidate_nats: float) -> None:
        if self.delta + delta >= 1:
            raise Refused("with the surrogate's, it must be below 1. Lower it.", "delta")
        if candidate_nats < self.candidate_nats:
            message = f"the surrogate must pay for this choice too. Set {key}.candidates."
            raise Refused(message, "candidates")

    def fit(self, task: Task, runtime: Runtime) -> Unchanged:
        assert task.network is not None
        return Unchanged(task.network, task.provenance.own_code)

    def score(self, fit: Unchanged, task: Task, runtime: Runtime) -> Differences:
        """Labels are needed only for the test error beside the bound. Without them, y is −1."""
        own, y = decisions(fit.outputs_alone(task.test.x, task.seed)), task.test.y
        differences = int(((own != task.auxiliary.decisions) | (own == UNDECIDED)).sum())
        test_error = float((own != y).mean()) if y.min() >= 0 else None
        return Differences(len(own), differences, test_error, task.auxiliary.row)

    def bound(self, fit: Fit, score: Differences, repeated: Sequence[int]) -> list[Bound]:
        """Where the network errs, the surrogate errs too or differs from it."""
        n, surrogate = score.n, score.surrogate
        if not surrogate["rigorous"]:
            note = f"Its surrogate has no certificate. {surrogate['note'].removeprefix(WITHHELD)}"
            return [
                Bound(about=DISAGREEMENT, n=n, test_error=score.test_error, note=WITHHELD + note)
            ]
        share = clopper_pearson(min(n, score.count + len(repeated)), n, self.nats)
        found = Bound(
            about=DISAGREEMENT,
            value=min(1.0, math.nextafter(surrogate["certificate"] + share, 2)),
            n=n,
            error=score.count / n,
            test_error=score.test_error,
            delta=surrogate["delta"] + self.delta,
            terms={
                "errors": score.count,
                "surrogate_certificate": surrogate["certificate"],
                "candidate_nats": self.candidate_nats,
            },
        )
        return [found]

    def weights_for_audit(self, task: Task) -> dict[str, Weights | Entries]:
        assert task.network is not None
        return {"final": task.network.weights, "surrogate": task.auxiliary.entries()}
