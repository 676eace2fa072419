"""The settings and the steps of Pick-to-Learn."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from genbounds.certificates.method import Counts, Fit, Rigorous, require_deterministic
from genbounds.certificates.premises import Checked
from genbounds.certificates.row import Bound
from genbounds.core.runtime import Runtime
from genbounds.core.settings import Count, Distinct, Positive
from genbounds.methods.pick_to_learn.bound import compression_bound
from genbounds.methods.pick_to_learn.descriptions import PICKED
from genbounds.networks.facts import ModelFacts
from genbounds.task.risks import Risk
from genbounds.task.task import Task

if TYPE_CHECKING:
    from genbounds.methods.pick_to_learn.search import Picked


class PickToLearn(Rigorous):
    """A certificate for a deterministic predictor that is learned from few picked examples, in
    `certificates.csv`."""

    key = "pick_to_learn"
    about = (PICKED,)

    order: Literal["worst", "nearest", "random"] = "worst"
    """Bad examples are picked by the lowest margin, by the highest, or by lot. With noisy labels,
    use `nearest`."""
    margin: Annotated[float, Field(ge=0)] = 0.0
    """An example is bad, and may be picked, unless its margin is above this."""
    first: Count = 5
    """This many examples of each class are picked to begin with."""
    growth: Positive = 0.02
    """Each round adds this share of the picks so far, and at least one."""
    max_picks: Count = 4000
    """The rounds end here, or when no example is bad."""
    stops: Annotated[list[Count], Distinct] = Field([])
    """The numbers of picks at which to consider stopping, in place of `max_picks`. By default
    every round is considered. Either way the choice is paid for."""

    @property
    def limit(self) -> int:
        return self.stops[-1] if self.stops else self.max_picks

    def round_size(self, picks: int) -> int:
        return min(max(1, math.floor(self.growth * picks)), max(0, self.limit - picks))

    def round_nats(self, number: int) -> float:
        """Return the price of choosing this round. The shares 1/((t + 1)(t + 2)) sum to 1."""
        return math.log(len(self.stops) or (number + 1) * (number + 2))

    def require(self, facts: ModelFacts | None, n: int, risk: Risk) -> None:
        super().require(facts, n, risk)
        require_deterministic(facts)

    def check(self, task: Task) -> Checked:
        """The task's auxiliary is the learner, which must know nothing but its picks."""
        checked = super().check(task)
        if checked.objections or task.auxiliary is None:
            return checked
        return checked.objecting(*task.auxiliary.objections(self, task))

    def fit(self, task: Task, runtime: Runtime) -> "Picked":
        from genbounds.methods.pick_to_learn.search import pick

        return pick(self, task.auxiliary, task.train, task.seed, runtime)

    def score(self, fit: "Picked", task: Task, runtime: Runtime) -> Counts:
        picks, errors = fit.curve[fit.number].tolist()
        counts = Counts(len(task.train.y), errors, None, picks, self.round_nats(fit.number))
        return counts.tested(fit, task)

    def bound(self, fit: Fit, score: Counts, repeated: Sequence[int]) -> list[Bound]:
        """The picks and the errors on the others together are a preferent compression."""
        assert score.picks is not None
        size = score.picks + min(score.n, score.errors + len(repeated))
        found = Bound(
            about=PICKED,
            value=compression_bound(size, score.n, self.nats + score.round_nats),
            n=score.n,
            error=score.errors / max(1, score.n - score.picks),
            test_error=score.test_error,
            delta=self.delta,
            terms={
                "picks": score.picks,
                "errors": score.errors,
                "theorem_nats": score.round_nats,
                "candidate_nats": self.candidate_nats,
            },
            note=getattr(fit, "note", ""),
        )
        return [found]

    def fit_settings(self, seed: int) -> dict[str, Any]:
        rule = self.stored("order", "margin", "first", "growth", "max_picks", "stops")
        return {"rule": rule | {"seed": seed}}
