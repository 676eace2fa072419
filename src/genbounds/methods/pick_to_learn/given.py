"""A user's ``fit`` as the learner of Pick-to-Learn."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from genbounds.api.predictors import as_logits, as_outputs, check_activation, method_for
from genbounds.certificates.rescoring import check_predictor
from genbounds.core.arrays import Array, Examples, Predictor, chunks
from genbounds.core.errors import GenboundsError
from genbounds.core.streams import torch_seed
from genbounds.core.torch_state import seed_all
from genbounds.methods.pick_to_learn.knowing import signs_of_knowing
from genbounds.methods.pick_to_learn.method import PickToLearn
from genbounds.methods.pick_to_learn.picking import Learner, Score, copied, first_picks
from genbounds.networks.adapting import adapted
from genbounds.networks.inputs import as_given
from genbounds.networks.modules import as_array, predict
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Task

ROWS_AT_ONCE, MANY = 4096, 50


@dataclass(frozen=True)
class Fitted:
    """This wraps what ``fit`` returned as a predictor."""

    returned: Any
    convert: Callable[[Array], Any]
    classes: int
    risk: Risk = ERROR

    def __call__(self, x: Array) -> Array:
        """Where its own ``predict`` differs from its highest score, all classes tie. That counts
        as an error, so the bound holds for both."""
        scores = self.scores(x)
        is_estimator = hasattr(self.returned, "predict") and not isinstance(
            self.returned, nn.Module
        )
        if is_estimator and self.risk.by_margin and self._function != self.returned.predict:
            own = self._applied(self.returned.predict, x).ravel()
            if own.size == len(x) and own.dtype.kind in "biuf":
                highest = scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1)
                return np.where((own == highest)[:, None], scores, 0)
        return scores

    def scores(self, x: Array) -> Array:
        if isinstance(self.returned, nn.Module):
            # The shallow copy carries the module's usage, and the user's own does not.
            module = adapted(copy.copy(self.returned), x, self.risk.answers)
            if self.risk.takes_probabilities:
                check_activation(module, x, self.risk)
            return self._logits(predict(module, x, not self.risk.keeps_activation), len(x))
        scores = self._logits(self._applied(self._function, x), len(x))
        if self.risk.takes_probabilities:
            return as_logits(scores)
        is_one = scores.shape[1] == 1 and not self.risk.keeps_activation
        if (
            is_one
            and len(x) >= MANY
            and ((scores >= 0) & (scores <= 1)).all()
            and np.ptp(scores) > 0.5
        ):
            raise GenboundsError(
                "The predictor gives one number between 0 and 1, and one score tells the classes "
                "by its sign. For a probability, give one for each class."
            )
        return scores

    @torch.no_grad()
    def _applied(self, function: Callable[[Any], Any], x: Array) -> Array:
        parts = [function(self.convert(x[rows])) for rows in chunks(len(x), ROWS_AT_ONCE)]
        return np.concatenate([np.atleast_1d(as_array(part)) for part in parts])

    @property
    def _function(self) -> Any:
        found = method_for(self.risk, self.returned, prefers_scores=True)
        if not callable(found):
            raise GenboundsError(
                f"fit returned {self.returned!r}. Return a function from inputs to scores, a "
                "module, or an object with predict."
            )
        return found

    def _logits(self, scores: Array, count: int) -> Array:
        if len(scores) != count or scores.dtype.kind not in "biuf":
            raise GenboundsError("The predictor must give scores or a class number for each input.")
        scores = scores.reshape(count, -1)
        if self.risk.target_range:
            self.risk.for_outputs(scores.shape[1])
            return scores.astype(float)
        if self.risk.keeps_activation:
            return as_outputs(scores, self.risk, range(self.classes))
        if scores.shape[1] == 1 and scores.dtype.kind != "f":
            return np.asarray(scores == np.arange(self.classes), float)
        # These risks depend on the number of classes, which the labels gave.
        spare = 0 if self.risk.by_class or self.risk.takes_probabilities else math.inf
        if not self.classes <= max(2, scores.shape[1]) <= self.classes + spare:
            raise GenboundsError(
                f"y has {self.classes} classes, and the predictor gives {scores.shape[1]} scores "
                "for an input. Give one for each class, or class numbers as integers."
            )
        return scores


class GivenLearner(Learner):
    is_opaque = True

    def __init__(
        self,
        fit: Callable[[Any, Any], Any],
        takes_tensors: bool,
        classes: int,
        seed: int,
        risk: Risk = ERROR,
    ) -> None:
        self.fit, self.seed, self._classes, self.risk = fit, seed, classes, risk
        self._convert = partial(as_given, as_tensors=takes_tensors)
        self._x = self._latest = np.empty(0)

    def learn(self, picks: Examples) -> Fitted:
        return self.fitted(self.fit, picks, self.seed)

    def fitted(self, fit: Callable[[Any, Any], Any], picks: Examples, seed: int) -> Fitted:
        """Seed the generators, so that their state cannot tell how many examples were scored."""
        seed_all(torch_seed(seed, "fit", len(picks.y)))
        return Fitted(fit(*map(self._convert, picks)), self._convert, self._classes, self.risk)

    def scorer(self, x: Array, rule: PickToLearn) -> Score:
        """Check the first predictor, and remember the last one's scores."""
        self._x = x

        def score(predictor: Predictor) -> Array:
            is_first, self._latest = not self._latest.size, predictor(x)
            if is_first:
                check_predictor(predictor, x, "predictor")
            return self._latest

        return score

    def kept(self, predictor: Predictor) -> tuple[Predictor, Array]:
        """Keep a copy, as ``fit`` may return one object again and again."""
        return copied(predictor), self._latest.copy()

    def restored(self, kept: tuple[Predictor, Array], picks: Examples) -> Predictor | None:
        predictor, scores = kept
        if not np.array_equal(predictor(self._x), scores, equal_nan=True):
            return None
        check_predictor(predictor, self._x, "predictor")
        return predictor

    def objections(self, rule: PickToLearn, task: Task) -> list[str]:
        picks, remedy = first_picks(task.train, rule, task.seed), task.provenance.if_trained
        picks = task.train.rows_of(picks)
        found = [*signs_of_knowing(self, task.train, picks, remedy)] if remedy else []
        if found:  # A fault of the first predictor would explain it, and is told first.
            check_predictor(self.learn(task.train.take(picks)), task.train.x, "predictor")
        return found
