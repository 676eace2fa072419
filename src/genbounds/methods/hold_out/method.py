"""The hold-out bound, by the exact tail of the binomial distribution where losses are 0 or 1."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from genbounds.certificates.method import Fit, Result, Rigorous
from genbounds.certificates.premises import Checked
from genbounds.certificates.row import About, Bound
from genbounds.certificates.statements import stated
from genbounds.certificates.tails import bounds_on
from genbounds.core.arrays import Array, Weights
from genbounds.core.progress import Progress
from genbounds.core.runtime import Runtime
from genbounds.networks.network import Network
from genbounds.store.graph import graph_entries, graph_of
from genbounds.store.hdf5 import Entries, Stored
from genbounds.task.task import Task
from genbounds.task.units import Units

HOLD_OUT = About(
    theorem="hold_out",
    predictor="deterministic",
    subject="the trained network, unchanged",
    premises="a predictor that neither saw them nor was chosen by them",
    meaning="With probability 1 − δ, a network that made k errors on n examples which it never saw "
    "has an error L that obeys this, where K is the number of choices. It does not say why.",
    formula="P(Binomial(n, L) ≤ k) ≥ δ/K",
    source="Clopper and Pearson (1934).",
    sentence=("By its errors on the test set", "the trained network"),
    label="trained, by test set",
    for_any_risk=True,
    quantities={"hold_out": "certificate"},
    otherwise=lambda row: {
        "meaning": "With probability 1 − δ, a network that never saw what it is scored on has a "
        "risk L that obeys this, where K is the number of choices. It does not say why.",
        **stated(row, "ln(K/δ)"),
    },
)
NOISY = replace(HOLD_OUT, predictor="noisy", label="")
GIVEN = replace(
    HOLD_OUT,
    predictor="predictions",
    subject="whatever made the predictions, each from its own input alone",
    premises="predictions that neither saw their labels nor were chosen by them",
)


@dataclass(frozen=True)
class Unchanged(Fit):
    """The trained network itself is the predictor."""

    network: Network
    is_own: bool
    device: str = "cpu"

    def outputs(self, x: Array) -> Array:
        return self.network.predictor(self.device)(x)

    def blocks_alone(self, x: Array, seed: int) -> Iterable[tuple[Array, Array]]:
        """A user's module gets one input at a time, so that no batch can help it."""
        if not self.is_own:
            return super().blocks_alone(x, seed)
        from genbounds.certificates.rescoring import in_pairs, scored_alone

        return scored_alone(in_pairs(self.network, self.device), x, seed)

    def draw(self) -> Any:
        return self.network.module().eval()

    def entries(self) -> Entries:
        return graph_entries(graph_of(self.network))


@dataclass(frozen=True)
class Losses(Result):
    losses: Array | None
    """These are shares of the range, and NaN for a row that does not count. There are none if
    training diverged."""
    is_random: bool

    def entries(self) -> Entries:
        return Entries({} if self.losses is None else {"losses": self.losses})


class HoldOut(Rigorous):
    """A certificate for the trained network itself, from its errors on the test set, in
    `certificates.csv`. It holds only if the test set chose nothing."""

    key = "hold_out"
    about = (HOLD_OUT, NOISY, GIVEN)
    scores_test_set = is_hold_out = for_new_rows = takes_tokens = streams = True

    def check(self, task: Task) -> Checked:
        """A predictor that is no module is the task's auxiliary, and checks itself."""
        return (
            super().check(task).objecting(*(task.auxiliary.check(task) if task.auxiliary else ()))
        )

    def fit(self, task: Task, runtime: Runtime) -> Fit:
        if isinstance(task.auxiliary, Fit):
            return task.auxiliary
        assert task.network is not None
        return Unchanged(task.network, task.provenance.own_code, runtime.device)

    def score(self, fit: Unchanged, task: Task, runtime: Runtime) -> Losses:
        if task.diverged:
            return Losses(None, task.is_random)
        losses, risk, done = np.empty(task.test.y.shape), task.risk, 0
        with Progress(runtime.label, 0, None, "example") as progress:
            for rows, outputs in fit.blocks_alone(task.test.x, task.seed):
                y, done = task.test.y[rows], done + len(rows)
                losses[rows] = np.where(risk.counted(outputs, y), risk.losses(outputs, y), np.nan)
                progress.finished(done, f"of {len(losses):,}")
        return Losses(losses, task.is_random)

    def bound(self, fit: Fit, score: Losses, units: Units) -> list[Bound]:
        about = NOISY if score.is_random else getattr(fit, "about", HOLD_OUT)
        if score.losses is None:
            return [Bound(about=about, note="training diverged")]
        found = Bound(about=about, delta=self.delta, terms={"candidate_nats": self.candidate_nats})
        return bounds_on(found, units, score.losses, self.nats, units.means(score.losses))

    def read_score(self, file: Stored) -> Losses:
        return Losses(file.array_if_any("losses"), file.settings()["is_random"])

    def weights_for_audit(self, task: Task) -> dict[str, Weights | Entries]:
        return {"final": task.network.weights} if task.network and not task.auxiliary else {}
