"""The hold-out bound, by the exact tail of the binomial distribution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from genbounds.certificates.binomial import clopper_pearson
from genbounds.certificates.method import Fit, Result, Rigorous
from genbounds.certificates.premises import Checked
from genbounds.certificates.row import About, Bound
from genbounds.core.arrays import Array, Weights
from genbounds.core.runtime import Runtime
from genbounds.networks.network import Network
from genbounds.store.graph import graph_entries, graph_of
from genbounds.store.hdf5 import Entries
from genbounds.task.task import Task

HOLD_OUT = About(
    theorem="hold_out",
    predictor="deterministic",
    subject="the trained network, unchanged",
    premises="a predictor that neither saw them nor was chosen by them",
    meaning="With probability 1 − δ, a network that made k errors on n examples which it never saw "
    "has an error L that obeys this, where K is the number of choices. It does not say why.",
    formula="P(Binomial(n, L) ≤ k) ≥ δ/K, or for a prior's mean kl(k/n‖L) ≤ ln(K/δ)/n",
    source="Clopper and Pearson (1934); Hoeffding (1963).",
    sentence=("By its errors on the test set", "the trained network"),
    label="trained, by test set",
    for_any_risk=True,
    quantities={"hold_out": "certificate"},
)
NOISY = replace(HOLD_OUT, predictor="noisy", label="")


@dataclass(frozen=True)
class Unchanged(Fit):
    """The trained network itself is the predictor."""

    network: Network
    is_own: bool
    device: str = "cpu"

    def outputs(self, x: Array) -> Array:
        return self.network.predictor(self.device)(x)

    def outputs_alone(self, x: Array, seed: int) -> Array:
        """A user's module gets one input at a time, so that no batch can help it."""
        if not self.is_own:
            return self.outputs(x)
        from genbounds.certificates.rescoring import in_pairs, scored_alone

        return scored_alone(in_pairs(self.network.predictor(self.device)), x, seed)

    def draw(self) -> Any:
        return self.network.module().eval()

    def entries(self) -> Entries:
        return graph_entries(graph_of(self.network))


@dataclass(frozen=True)
class Errors(Result):
    wrong: Array | None
    """This says for each example whether the predictor errs. It is None if training diverged."""
    is_random: bool


class HoldOut(Rigorous):
    """A certificate for the trained network itself, from its errors on the test set, in
    `certificates.csv`. It holds only if the test set chose nothing."""

    key = "hold_out"
    about = (HOLD_OUT, NOISY)
    scores_test_set = True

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

    def score(self, fit: Unchanged, task: Task, runtime: Runtime) -> Result:
        if task.diverged:
            return Errors(None, task.is_random)
        outputs = fit.outputs_alone(task.test.x, task.seed)
        return Errors(task.risk.errors(outputs, task.test.y), task.is_random)

    def bound(self, fit: Fit, score: Errors, repeated: Sequence[int]) -> list[Bound]:
        about = NOISY if score.is_random else HOLD_OUT
        if score.wrong is None:
            return [Bound(about=about, note="training diverged")]
        counted = score.wrong.copy()
        counted[list(repeated)] = True
        n, errors, error = len(counted), int(counted.sum()), float(score.wrong.mean())
        value = clopper_pearson(errors, n, self.nats)
        terms = {"candidate_nats": self.candidate_nats, "mc_error_bound": errors / n}
        found = Bound(about=about, value=value, n=n, error=error, delta=self.delta, terms=terms)
        return [replace(found, test_error=error)]

    def weights_for_audit(self, task: Task) -> dict[str, Weights | Entries]:
        return {"final": task.network.weights} if task.network and not task.auxiliary else {}
