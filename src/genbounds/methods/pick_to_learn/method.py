"""The settings and the steps of Pick-to-Learn."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from genbounds.certificates.method import Counts, Fit, Refused, Rigorous, require_deterministic
from genbounds.certificates.premises import Checked
from genbounds.certificates.row import Bound
from genbounds.certificates.tails import apart, bounds_from
from genbounds.core.runtime import Runtime
from genbounds.core.settings import Count, Distinct, Positive
from genbounds.methods.pick_to_learn.bound import compression_bound
from genbounds.methods.pick_to_learn.descriptions import PICKED
from genbounds.networks.facts import ModelFacts
from genbounds.task.risks import Risk
from genbounds.task.task import Task
from genbounds.task.units import Units

if TYPE_CHECKING:
    from genbounds.methods.pick_to_learn.search import Picked


class PickToLearn(Rigorous):
    """A certificate for a deterministic predictor that is learned from few picked examples, in
    `certificates.csv`."""

    key = "pick_to_learn"
    about = (PICKED,)

    order: Literal["worst", "nearest", "random"] = "worst"
    """Which misclassified examples are picked first: those with the lowest margin, those with the
    highest, or random ones. With noisy labels, use `nearest`."""
    margin: Annotated[float, Field(ge=0)] = 0.0
    """An example may be picked unless its margin is above this. With groups, or a risk that no
    margin decides, the margin is a random threshold minus the loss."""
    first: Count = 5
    """This many examples of each class are picked to begin with."""
    growth: Positive = 0.02
    """Each round adds this share of the picks so far, and at least one."""
    max_picks: Count = 4000
    """The rounds end at this many picks, or when no example is left to pick."""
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

    def require(self, facts: ModelFacts | None, n: int, risk: Risk, is_grouped: bool) -> None:
        super().require(facts, n, risk, is_grouped)
        if risk.by_class and is_grouped:
            raise Refused(f"it picks whole groups, and {risk} is about the rows of a class.")
        require_deterministic(facts)

    def check(self, task: Task) -> Checked:
        """The task's auxiliary is the learner, which must know nothing but its picks."""
        checked = super().check(task)
        if checked.objections or task.auxiliary is None:
            return checked
        return checked.objecting(*task.auxiliary.objections(self, task))

    def fit(self, task: Task, runtime: Runtime) -> "Picked":
        from genbounds.methods.pick_to_learn.search import pick

        return pick(self, task.auxiliary, task.train, task.seed, runtime, task.risk)

    def score(self, fit: "Picked", task: Task, runtime: Runtime) -> Counts:
        picks, errors, *by_class = fit.curve[fit.number].tolist()
        counts = Counts(task.train.draws, errors, None, picks, self.round_nats(fit.number))
        if by_class:
            y, strata = task.train.y, task.risk.strata(task.train.y)
            pairs = [
                [int(np.isin(rows, fit.picks).sum()), by_class[y[rows[0]]] if len(rows) else 0]
                for rows in strata
            ]
            counts = replace(counts, by_stratum=pairs)
        return counts.tested(fit, task)

    def bound(self, fit: Fit, score: Counts, units: Units) -> list[Bound]:
        """The picks and the errors on the others together are a preferent compression.

        That stays so for one class when the rows of the others are held fixed, so each class pays
        only for its own picks.
        """
        assert score.picks is not None
        assert score.errors is not None
        pairs = score.by_stratum or [(score.picks, score.errors)]
        nats = self.nats + score.round_nats + math.log(len(pairs))
        is_repeated, values, observed = units.worst(np.zeros(len(units.y))), [], []
        for (picks, errors), stratum in zip(pairs, units.strata, strict=True):
            repeated = int(np.count_nonzero(stratum.losses(is_repeated)))
            values.append(compression_bound(picks + errors + repeated, stratum.n, nats))
            observed.append(errors / max(1, stratum.n - picks) if stratum.n else None)
        terms = {"theorem_nats": score.round_nats, "candidate_nats": self.candidate_nats}
        found = Bound(about=PICKED, delta=self.delta, terms=terms, note=getattr(fit, "note", ""))
        tested = score.test_means or [score.test_error] * len(pairs)
        bounds = bounds_from(found, units, apart(values, "compression"), observed, observed, tested)
        counts = [np.sum(pairs, axis=0).tolist(), *pairs]
        return [
            replace(bound, terms={**bound.terms, "picks": picks, "errors": errors})
            for bound, (picks, errors) in zip(bounds, counts, strict=False)
        ]

    def fit_settings(self, seed: int) -> dict[str, Any]:
        rule = self.stored("order", "margin", "first", "growth", "max_picks", "stops")
        return {"rule": rule | {"seed": seed}}
