"""The settings and the steps of a certificate by code length."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from genbounds.certificates.binomial import clopper_pearson
from genbounds.certificates.method import Counts, Fit, Rigorous, require_deterministic
from genbounds.certificates.row import Bound
from genbounds.certificates.tails import bounds_on
from genbounds.core.arrays import Weights
from genbounds.core.runtime import Runtime
from genbounds.core.settings import Count, Positive
from genbounds.methods.code_length.coding import MAX_DIMENSION
from genbounds.methods.code_length.descriptions import CODED
from genbounds.networks.facts import ModelFacts
from genbounds.store.hdf5 import Entries
from genbounds.task.risks import Risk
from genbounds.task.task import Task
from genbounds.task.units import Units

if TYPE_CHECKING:
    from genbounds.methods.code_length.fitting import Coded


class CodeLength(Rigorous):
    """A certificate for a network that is trained so that few bytes describe it, in
    `certificates.csv`. Its own settings are free to tune, as the bytes are counted."""

    key = "code_length"
    about = (CODED,)
    for_new_rows = True

    dimension: Annotated[Count, Field(le=MAX_DIMENSION)] = 1000
    """The rough dimension of the subspace that is searched."""
    epochs: Count = 10
    """The number of epochs of the search, which starts at the initial weights."""
    batch_size: Count = 125
    """It is lowered for a small sample."""
    lr: Positive = 0.3
    """Adam's rate, in units of the initial weights. It warms up, then falls linearly to zero."""

    def require(self, facts: ModelFacts | None, n: int, risk: Risk, is_grouped: bool) -> None:
        super().require(facts, n, risk, is_grouped)
        require_deterministic(facts)

    def fit(self, task: Task, runtime: Runtime) -> "Coded":
        from genbounds.methods.code_length.fitting import find_code

        assert task.initial is not None
        return find_code(self, task.initial, task.train, task.seed, runtime, task.risk)

    def score(self, fit: "Coded", task: Task, runtime: Runtime) -> Counts:
        losses = task.risk.sure_losses(fit.outputs(task.train.x), task.train.y)
        counts = Counts(len(losses), int(losses.sum()), bits=8 * len(fit.code))
        if not (units := Units.of(task.risk, task.train)).is_plain:
            counts = replace(counts, n=units.n, errors=None, losses=losses)
        return counts.tested(fit, task)

    def bound(self, fit: Fit, score: Counts, units: Units) -> list[Bound]:
        """This is the hold-out bound with the share 2^−bits of δ, which Kraft's inequality allows.

        See Langford (2005), *Tutorial on practical prediction theory for classification*, §4.
        """
        assert score.bits is not None
        terms = {"bits": score.bits, "errors": score.errors, "candidate_nats": self.candidate_nats}
        found = Bound(about=CODED, prior="initialisation", delta=self.delta, terms=terms)
        nats = self.nats + score.bits * math.log(2)
        if score.errors is None:
            assert score.losses is not None
            return bounds_on(found, units, score.losses, nats, score.test_means, pays_once=True)
        n, counted = score.n, min(score.n, score.errors + len(units.repeated))
        found = replace(found, n=n, error=score.errors / n, test_error=score.test_error)
        return [replace(found, value=clopper_pearson(counted, n, nats))]

    def weights_for_audit(self, task: Task) -> dict[str, Weights | Entries]:
        return {"initial": task.initial.weights} if task.initial else {}

    def fit_settings(self, seed: int) -> dict[str, Any]:
        """Only the seed bears on the certificate's truth, as the decoder needs it."""
        return self.stored("dimension", "epochs", "batch_size", "lr") | {"seed": seed}
