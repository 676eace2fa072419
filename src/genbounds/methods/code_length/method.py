"""The settings and the steps of a certificate by code length."""

import math
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from genbounds.certificates.binomial import clopper_pearson
from genbounds.certificates.method import Counts, Fit, Refused, Rigorous, require_deterministic
from genbounds.certificates.row import Bound
from genbounds.certificates.stakes import LOST, from_wealth
from genbounds.certificates.subsample import Subsample, drawn_rows, terms_of
from genbounds.certificates.tails import apart, bounds_from, bounds_on
from genbounds.core.arrays import Weights
from genbounds.core.runtime import Runtime
from genbounds.core.settings import Count, Positive
from genbounds.core.streams import stream
from genbounds.methods.code_length.coding import MAX_DIMENSION
from genbounds.methods.code_length.descriptions import CODED
from genbounds.networks.facts import ModelFacts
from genbounds.store.hdf5 import Entries
from genbounds.task.risks import Risk
from genbounds.task.task import Task
from genbounds.task.units import TextUnits, Units

if TYPE_CHECKING:
    from genbounds.methods.code_length.fitting import Coded

SUBSAMPLE_SHARE = 0.1


class CodeLength(Rigorous):
    """A certificate for a network that is trained so that few bytes describe it, in
    `certificates.csv`. Its own settings are free to tune, as the bytes are counted."""

    key = "code_length"
    about = (CODED,)
    for_new_rows = takes_tokens = True

    dimension: Annotated[Count, Field(le=MAX_DIMENSION)] = 1000
    """The rough dimension of the subspace that is searched."""
    epochs: Count = 10
    """The number of epochs of the search, which starts at the initial weights."""
    batch_size: Count = 125
    """The batch size of the search. It is lowered for a small sample."""
    lr: Positive = 0.3
    """Adam's rate, in units of the initial weights. It warms up, then falls linearly to zero."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """With `bfloat16`, the search is faster on a processor that has instructions for it. The
    network that it finds is scored in full precision."""
    subsample: Count | None = None
    """For a language model, the number of random rows to score in place of all. That estimate takes
    a tenth of `delta`, and each try of other settings must then be counted in `candidates` or
    `grid`."""

    def require(self, facts: ModelFacts | None, n: int, risk: Risk, is_grouped: bool) -> None:
        super().require(facts, n, risk, is_grouped)
        require_deterministic(facts)
        if self.subsample and risk.answers != "tokens":
            raise Refused("it is for language models. Remove it.", "subsample")

    def fit(self, task: Task, runtime: Runtime) -> "Coded":
        from genbounds.methods.code_length.fitting import find_code

        assert task.initial is not None
        return find_code(self, task.initial, task.train, task.seed, runtime, task.risk)

    def score(self, fit: "Coded", task: Task, runtime: Runtime) -> Counts:
        units, bits = Units.of(task.risk, task.train), 8 * len(fit.code)
        if isinstance(units, TextUnits):
            from genbounds.certificates.rescoring import check_fitted_causal

            check_fitted_causal(fit.network, task.train.x)
        if self.subsample:
            assert isinstance(units, TextUnits)
            rows = drawn_rows(units, self.subsample, stream(task.seed, "subsample"))
            drawn = Subsample.of(terms_of(units, rows, fit.outputs(task.train.x[rows])))
            return Counts(units.n, None, bits=bits, subsample=astuple(drawn)).tested(fit, task)
        return replace(Counts.of(fit, task.risk, task.train), bits=bits).tested(fit, task)

    def bound(self, fit: Fit, score: Counts, units: Units) -> list[Bound]:
        """This is the hold-out bound with the share 2^−bits of δ, which Kraft's inequality allows.

        See Langford (2005), *Tutorial on practical prediction theory for classification*, §4.
        """
        assert score.bits is not None
        terms = {"bits": score.bits, "errors": score.errors, "candidate_nats": self.candidate_nats}
        found = Bound(about=CODED, prior="initialisation", delta=self.delta, terms=terms)
        nats = self.nats + score.bits * math.log(2)
        if score.subsample:
            return self._from_subsample(found, score, units, nats)
        if score.errors is None:
            assert score.losses is not None
            return bounds_on(found, units, score.losses, nats, score.test_means, pays_once=True)
        n, counted = score.n, min(score.n, score.errors + len(units.repeated))
        found = replace(found, n=n, error=score.errors / n, test_error=score.test_error)
        return [replace(found, value=clopper_pearson(counted, n, nats))]

    def _from_subsample(
        self, found: Bound, score: Counts, units: Units, nats: float
    ) -> list[Bound]:
        """Every candidate has its own subsample, so the choice is paid for in both shares of δ."""
        drawn, delta_mc = Subsample(*score.subsample), SUBSAMPLE_SHARE * self.delta
        means = drawn.upper(units, self.candidate_nats - math.log(delta_mc))
        value = from_wealth(LOST * means, units.n, nats - math.log1p(-SUBSAMPLE_SHARE))
        terms = {"mc_method": drawn.method, "mc_draws": drawn.draws, "delta_mc": delta_mc}
        found = replace(found, delta=self.delta - delta_mc, terms={**found.terms, **terms})
        return bounds_from(found, units, apart([value], "stake"), drawn.means, [], score.test_means)

    def weights_for_audit(self, task: Task) -> dict[str, Weights | Entries]:
        return {"initial": task.initial.weights} if task.initial else {}

    def fit_settings(self, seed: int) -> dict[str, Any]:
        """The seed bears on the certificate's truth, as the decoder needs it."""
        rare = ["subsample"] if self.subsample else []
        rare += [] if self.precision == "float32" else ["precision"]
        return self.stored("dimension", "epochs", "batch_size", "lr", *rare) | {"seed": seed}
