"""Run the rounds of a built-in learner, and keep the best of those that may be certified."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from genbounds.certificates.pick_to_learn.kernel import KernelLearner, KernelScore
from genbounds.certificates.pick_to_learn.network import NetworkLearner
from genbounds.certificates.pick_to_learn.picking import Learner, Score, rounds
from genbounds.certificates.pick_to_learn.settings import PickSettings
from genbounds.core.arrays import Array, Examples, Predictor, Weights
from genbounds.core.progress import Progress
from genbounds.core.runtime import ON_CPU, Runtime, State
from genbounds.networks.network import Network


class BuiltInLearner(Learner, Protocol):
    weights: Weights
    """All that it carries from round to round."""

    def predictor(self, picks: Examples) -> Predictor:
        """Of its present weights, which were learned from these."""


@dataclass(frozen=True)
class Picked:
    picks: Array
    """Of the certified round."""
    round_number: int
    curve: Array
    """For each round that was run, the number of picks and of errors on the others."""
    weights: Weights
    predictor: Predictor


def built_in_learner(settings: PickSettings, initial: Network | None) -> BuiltInLearner:
    if settings.kernel:
        return KernelLearner(settings.kernel, settings.classes)
    assert initial is not None
    assert settings.training is not None
    return NetworkLearner(initial, settings.training, settings.rule.seed)


def pick(
    sample: Examples, settings: PickSettings, initial: Network | None, runtime: Runtime = ON_CPU
) -> Picked:
    rule, learner = settings.rule, built_in_learner(settings, initial)
    most = max(rule.limit, rule.first * settings.classes)
    score: Score = KernelScore(sample.x, most) if settings.kernel else lambda f: f(sample.x)
    curve: list[list[int]] = []
    start, picks, best, best_bound, best_weights = None, np.empty(0, int), 0, math.inf, {}
    if saved := runtime.resume.load():
        curve, picks = saved["state"]["curve"].tolist(), saved["state"]["picks"]
        best, best_bound = int(saved["state"]["best"]), float(saved["state"]["bound"])
        learner.weights, best_weights = saved["weights"], saved["best"]
        start = (len(curve), curve[-1][0], picks)

    def state() -> State:
        numbers = {"curve": curve, "picks": picks, "best": best, "bound": best_bound}
        arrays = {name: np.array(value) for name, value in numbers.items()}
        return {"state": arrays, "weights": learner.weights, "best": best_weights}

    with Progress(f"{runtime.label}, picks", len(curve), None, "round") as progress:
        for done in rounds(learner, score, sample, rule, start=start):
            curve.append([len(done.picks), done.errors])
            picks = done.following
            # A later round pays more for its choice, so it must compress better to win.
            may_win = done.is_candidate and (
                math.isinf(best_bound) or done.compressed < sum(curve[best])
            )
            if may_win and (bound := done.nominal_bound(rule, len(sample.y))) < best_bound:
                best, best_bound, best_weights = done.number, bound, learner.weights
            progress.finished(done.number, f"{len(done.picks):,} picks, {done.errors:,} errors")
            if math.isfinite(best_bound) and len(picks) >= sum(curve[best]):
                break
            runtime.resume.save_if_due(state)
    learner.weights, picks = best_weights, picks[: curve[best][0]]
    return Picked(picks, best, np.array(curve), best_weights, learner.predictor(sample.take(picks)))
