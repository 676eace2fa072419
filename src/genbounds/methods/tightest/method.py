"""The list that ``tightest`` tries, and the bound of those entries that split the sample."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from genbounds.certificates.method import (
    Counts,
    Fit,
    Method,
    Refused,
    Rigorous,
    require_deterministic,
)
from genbounds.certificates.row import Bound
from genbounds.certificates.tails import bounds_on
from genbounds.core.runtime import Runtime
from genbounds.methods.code_length.method import CodeLength
from genbounds.methods.hold_out.method import HOLD_OUT, HoldOut
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.methods.pick_to_learn.method import PickToLearn
from genbounds.networks.facts import ModelFacts
from genbounds.task.risks import Risk
from genbounds.task.task import Task
from genbounds.task.units import Units

MIN_DRAWS = 20
MOST_ASIDE = 1000  # So many draws are enough to find the inputs' scales.
MANY_DRAWS = 10_000  # With more, a split certifies a third of them, and otherwise half.
KERNEL_NUMBERS = 2**28
KERNEL: dict[str, Any] = {"bandwidth": None, "ridge": 0.1}
WIDEST_FOR_AXES = 2048
ROWS_SHOWN, MIN_EPOCHS, MAX_EPOCHS = 600_000, 3, 40

SPLIT = replace(
    HOLD_OUT,
    theorem="split",
    subject="the predictor that was learned from the other part of the sample",
    meaning="A part of the sample trains a predictor and makes every choice. With probability "
    "1 − δ, one that errs on k of the n other examples has an error L that obeys this, where K is "
    "the number of choices. It does not say why.",
    sentence=(
        "From the {0.m:,} {draws} alone",
        "a deterministic predictor that saw a part of them",
    ),
    label="by a split",
    noun="predictor",
    needs_convergence=False,
    quantities={},
)


def epochs_for(n: int) -> int:
    """A larger sample gets fewer epochs, so that the time grows slowly."""
    return min(MAX_EPOCHS, max(MIN_EPOCHS, ROWS_SHOWN // n))


def rough_time(seconds: float) -> str:
    """
    >>> rough_time(12), rough_time(200)
    ('20 seconds', '3 minutes')
    """
    return (
        f"{seconds / 60:.0f} minutes" if seconds > 90 else f"{10 * math.ceil(seconds / 10)} seconds"
    )


class Inputs(NamedTuple):
    """What the list depends on, besides the model and the risk. It says nothing of their values."""

    draws: int
    is_grouped: bool
    are_floats: bool
    may_scale: bool
    """A pretrained model expects its inputs as they are."""


class Entry(NamedTuple):
    name: str
    method: Method
    seen: int
    """The first so many draws make its free choices, and its certificate does not count them."""
    passes: float
    """It takes about as long as so many epochs of the model's training on the whole sample."""

    @property
    def uses_kernel(self) -> bool:
        return "kernel" in self.name

    def stored(self, seed: int) -> dict[str, Any]:
        """Return the settings that determine its fit, some of which an audit needs."""
        kernel = {"kernel": KERNEL} if isinstance(self.method, PickToLearn) else {}
        return {"entry": self.name, "seen": self.seen, **self.method.fit_settings(seed), **kernel}


class Tightest(Rigorous):
    """Tries a fixed list of methods that suits the task, and divides δ among them. Each trains the
    model in its own way, from the initial weights, and gives a certificate for a deterministic
    predictor in `certificates.csv`."""

    key = "tightest"
    about = (SPLIT,)
    is_hold_out = for_new_rows = takes_tokens = True

    def require(self, facts: ModelFacts | None, n: int, risk: Risk, is_grouped: bool) -> None:
        super().require(facts, n, risk, is_grouped)
        require_deterministic(facts)
        if n < MIN_DRAWS:
            raise Refused(f"it needs {MIN_DRAWS} independent examples, and there are {n}.")

    def listed(self, inputs: Inputs, is_chain: bool, widest: int) -> list[Entry]:
        n, epochs = inputs.draws, epochs_for(inputs.draws)
        first = n // 2 if n <= MANY_DRAWS else 2 * n // 3
        aside = min(MOST_ASIDE, n // 10) if inputs.may_scale else 0
        has_axes = is_chain and widest <= WIDEST_FOR_AXES
        drawn = PacBayes.from_keywords(
            predictor="deterministic",
            delta=self.delta / 2,
            delta_mc=self.delta / 2,
            epochs=epochs,
            axes="every_layer" if has_axes else "weights",
        )
        most = max(1, min(4000, KERNEL_NUMBERS // n))
        picks = PickToLearn.from_keywords(
            delta=self.delta, order="nearest", growth=0.05, max_picks=most
        )
        code = CodeLength(delta=self.delta, epochs=min(10, epochs))
        split = Tightest(delta=self.delta)
        return [
            Entry("split network", split, first, 2 * epochs_for(first) * first / n + 1),
            Entry("split kernel", split, first, 0),
            Entry("kernel from picks", picks, aside, 0),
            Entry("one draw", drawn, aside, 3 * epochs + 4),
            Entry("short code", code, aside, 2 * code.epochs),
        ]

    def entries_for(self, facts: ModelFacts, risk: Risk, inputs: Inputs) -> list[Entry]:
        """List the methods whose theorems cover the task, each with its share of δ."""

        def is_covered(entry: Entry) -> bool:
            if entry.uses_kernel and not (inputs.are_floats and risk.answers != "tokens"):
                return False
            try:
                if not isinstance(entry.method, Tightest):
                    own = None if entry.uses_kernel else facts
                    entry.method.require(own, inputs.draws - entry.seen, risk, inputs.is_grouped)
            except Refused:
                return False
            return True

        covered = list(filter(is_covered, self.listed(inputs, facts.is_chain, facts.widest)))
        paid = {"candidates": self.candidates * len(covered)}
        return [k._replace(method=k.method.model_copy(update=paid)) for k in covered]

    def fit(self, task: Task, runtime: Runtime) -> Fit:
        """The task's auxiliary learns a predictor from the first part of the sample."""
        fitted: Fit = task.auxiliary(replace(task, train=task.train.first(task.seen)), runtime)
        return fitted

    def score(self, fit: Any, task: Task, runtime: Runtime) -> Counts:
        held_out = HoldOut().score(fit, replace(task, test=task.unseen), runtime)
        return Counts(task.unseen.draws, None, losses=held_out.losses).tested(fit, task)

    def bound(self, fit: Fit, score: Counts, units: Units) -> list[Bound]:
        """Given the first part, the predictor is fixed, and the rest is a hold-out set."""
        assert score.losses is not None
        found = Bound(about=SPLIT, delta=self.delta, terms={"candidate_nats": self.candidate_nats})
        tested = score.test_means or [score.test_error] * len(units.strata)
        return bounds_on(found, units, score.losses, self.nats, tested)
