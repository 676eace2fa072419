"""The settings and the steps of a certificate by code length."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from genbounds.certificates.binomial import clopper_pearson
from genbounds.certificates.method import Counts, Fit, Rigorous, require_deterministic
from genbounds.certificates.row import Bound
from genbounds.core.arrays import Weights
from genbounds.core.runtime import Runtime
from genbounds.core.settings import Count, Positive
from genbounds.methods.code_length.coding import MAX_DIMENSION
from genbounds.methods.code_length.descriptions import CODED
from genbounds.networks.facts import ModelFacts
from genbounds.store.hdf5 import Entries
from genbounds.task.risks import Risk
from genbounds.task.task import Task
from genbounds.task.ties import handicapped

if TYPE_CHECKING:
    from genbounds.methods.code_length.fitting import Coded


class CodeLength(Rigorous):
    """A certificate for a network that is trained so that few bytes describe it, in
    `certificates.csv`. Its own settings are free to tune, as the bytes are counted."""

    key = "code_length"
    about = (CODED,)

    dimension: Annotated[Count, Field(le=MAX_DIMENSION)] = 1000
    """The rough dimension of the subspace that is searched."""
    epochs: Count = 10
    """The number of epochs of the search, which starts at the initial weights."""
    batch_size: Count = 125
    """It is lowered for a small sample."""
    lr: Positive = 0.3
    """Adam's rate, in units of the initial weights. It warms up, then falls linearly to zero."""

    def require(self, facts: ModelFacts | None, n: int, risk: Risk) -> None:
        super().require(facts, n, risk)
        require_deterministic(facts)

    def fit(self, task: Task, runtime: Runtime) -> "Coded":
        from genbounds.methods.code_length.fitting import find_code

        assert task.initial is not None
        return find_code(self, task.initial, task.train, task.seed, runtime)

    def score(self, fit: "Coded", task: Task, runtime: Runtime) -> Counts:
        x, y = task.train
        errors = int(task.risk.errors(handicapped(fit.outputs(x), y), y).sum())
        return Counts(len(y), errors, bits=8 * len(fit.code)).tested(fit, task)

    def bound(self, fit: Fit, score: Counts, repeated: Sequence[int]) -> list[Bound]:
        """This is the hold-out bound with the share 2^−bits of δ, which Kraft's inequality allows.

        See Langford (2005), *Tutorial on practical prediction theory for classification*, §4.
        """
        assert score.bits is not None
        n, counted = score.n, min(score.n, score.errors + len(repeated))
        found = Bound(
            about=CODED,
            value=clopper_pearson(counted, n, self.nats + score.bits * math.log(2)),
            prior="initialisation",
            n=n,
            error=score.errors / n,
            test_error=score.test_error,
            delta=self.delta,
            terms={
                "bits": score.bits,
                "errors": score.errors,
                "candidate_nats": self.candidate_nats,
            },
        )
        return [found]

    def weights_for_audit(self, task: Task) -> dict[str, Weights | Entries]:
        return {"initial": task.initial.weights} if task.initial else {}

    def fit_settings(self, seed: int) -> dict[str, Any]:
        """Only the seed bears on the certificate's truth, as the decoder needs it."""
        return self.stored("dimension", "epochs", "batch_size", "lr") | {"seed": seed}
