"""A user's ``fit`` as the learner of Pick-to-Learn, and whether it knows more than its picks."""

import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from types import CellType, CodeType, FunctionType
from typing import Any

import numpy as np
import torch
from torch import nn

from genbounds.api.premises import SAY_PRETRAINED
from genbounds.certificates.ties import decisions
from genbounds.certificates.trained import beyond_luck, fit_to_labels, lead
from genbounds.core.arrays import Array, Examples, chunks
from genbounds.core.errors import GenboundsError
from genbounds.core.streams import stream, torch_seed
from genbounds.core.torch_state import seed_all
from genbounds.networks.importing import import_network
from genbounds.networks.modules import as_array, predict

METHODS = ("decision_function", "predict_proba", "predict")
ROWS_AT_ONCE, TRIED, RELABELLINGS = 4096, 2000, 16


@dataclass(frozen=True)
class Fitted:
    """What ``fit`` returned, as a predictor."""

    returned: Any
    convert: Callable[[Array], Any]
    classes: int

    def __call__(self, x: Array) -> Array:
        """Where its own ``predict`` differs from its highest score, all classes tie. That counts
        as an error, so the bound holds for both."""
        scores = self.scores(x)
        is_estimator = hasattr(self.returned, "predict") and not isinstance(
            self.returned, nn.Module
        )
        if is_estimator and self._function != self.returned.predict:
            own = self._applied(self.returned.predict, x).ravel()
            if own.size == len(x) and own.dtype.kind in "biuf":
                return np.where((own == decisions(scores))[:, None], scores, 0)
        return scores

    def scores(self, x: Array) -> Array:
        if isinstance(self.returned, nn.Module):
            return self._logits(predict(self.returned, x), len(x))
        return self._logits(self._applied(self._function, x), len(x))

    @torch.no_grad()
    def _applied(self, function: Callable[[Any], Any], x: Array) -> Array:
        parts = [function(self.convert(x[rows])) for rows in chunks(len(x), ROWS_AT_ONCE)]
        return np.concatenate([np.atleast_1d(as_array(part)) for part in parts])

    @property
    def _function(self) -> Any:
        found = next(
            (getattr(self.returned, k) for k in METHODS if hasattr(self.returned, k)), self.returned
        )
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
        if scores.shape[1] == 1 and scores.dtype.kind != "f":
            return np.asarray(scores == np.arange(self.classes), float)
        if max(2, scores.shape[1]) < self.classes:
            raise GenboundsError(
                f"y has {self.classes} classes, and the predictor gives {scores.shape[1]} scores "
                "for an input. Give one for each class, or class numbers as integers."
            )
        return scores


@dataclass(frozen=True)
class GivenLearner:
    fit: Callable[[Any, Any], Any]
    convert: Callable[[Array], Any]
    classes: int
    seed: int

    def learn(self, picks: Examples) -> Fitted:
        """Seeded, so that the generators' state cannot tell how many examples were scored."""
        seed_all(torch_seed(self.seed, "fit", len(picks.y)))
        return Fitted(
            self.fit(self.convert(picks.x), self.convert(picks.y)), self.convert, self.classes
        )


def _global_names(code: CodeType) -> set[str]:
    inner = (_global_names(part) for part in code.co_consts if isinstance(part, CodeType))
    return set(code.co_names).union(*inner)


def _detached(value: Any, home: str | None, memo: dict[int, Any]) -> Any:
    """A deep copy that, for a function of the module ``home``, takes in what that refers to. So a
    trial of ``fit`` leaves no trace in a model that it trains in place."""
    if not (isinstance(value, FunctionType) and value.__module__ == home):
        try:
            return copy.deepcopy(value, memo)
        except (TypeError, RuntimeError, copy.Error):  # such as a module, or an open file
            return value
    if id(value) not in memo:
        names, cells = dict(value.__globals__), [CellType() for _ in value.__closure__ or ()]
        memo[id(value)] = made = FunctionType(value.__code__, names, closure=tuple(cells))
        made.__defaults__ = tuple(_detached(k, home, memo) for k in value.__defaults__ or ())
        made.__kwdefaults__ = value.__kwdefaults__
        for name in _global_names(value.__code__) & names.keys():
            names[name] = _detached(names[name], home, memo)
        for cell, original in zip(cells, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # it is not filled yet
                cell.cell_contents = _detached(original.cell_contents, home, memo)
    return memo[id(value)]


def signs_of_knowing(learner: GivenLearner, examples: Examples, picks: Array) -> Iterator[str]:
    """With the picks' labels shuffled, a learner that saw nothing else is as often worse than
    chance as better."""
    rng, first = stream(learner.seed, "relabelling"), examples.take(picks)
    rest = examples.take(rng.permutation(np.setdiff1d(np.arange(len(examples.y)), picks))[:TRIED])
    if not len(rest.y):
        return
    trials = []
    for _ in range(RELABELLINGS):
        fit = _detached(learner.fit, getattr(learner.fit, "__module__", None), {})
        fitted = replace(learner, fit=fit).learn(Examples(first.x, rng.permutation(first.y)))
        decided = decisions(fitted(rest.x))
        trials.append((float((decided != rest.y).mean()), lead(decided, rest.y)))
        if trials[-1][1] <= 1e-12:
            return
        if trials[-1] == min(trials):
            best = fitted.returned
    error, its_lead = np.mean(trials, axis=0)
    if not beyond_luck(error, its_lead, len(rest.y)):
        return
    # A network that learns slowly keeps the luck of its initialisation.
    if isinstance(best, nn.Module) and not fit_to_labels(import_network(best, rest.shape), rest):
        return
    yield (
        f"fit knows more than its picks: with their labels shuffled, it still errs on only "
        f"{error:.1%} of the other examples. Let it use nothing but its arguments or, if what it "
        f"starts from was trained on none of these examples, {SAY_PRETRAINED}."
    )
