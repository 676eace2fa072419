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
from genbounds.certificates.trained import beyond_luck, evidence_of_training, fit_to_labels, lead
from genbounds.core.arrays import Array, Examples, Weights, chunks
from genbounds.core.errors import GenboundsError
from genbounds.core.streams import stream, torch_seed
from genbounds.core.torch_state import seed_all
from genbounds.networks.importing import import_network
from genbounds.networks.modules import as_array, predict, weights_of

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
                highest = scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1)
                return np.where((own == highest)[:, None], scores, 0)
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
            made = copy.deepcopy(value, attempt := dict(memo))
        except Exception:  # a Python module, say, or whatever holds an open file
            return value
        memo |= attempt
        return made
    if id(value) not in memo:
        names, cells = dict(value.__globals__), [CellType() for _ in value.__closure__ or ()]
        memo[id(value)] = made = FunctionType(value.__code__, names, closure=tuple(cells))
        made.__defaults__ = tuple(_detached(k, home, memo) for k in value.__defaults__ or ())
        made.__kwdefaults__, made.__dict__ = value.__kwdefaults__, dict(vars(value))
        for name in _global_names(value.__code__) & names.keys():
            names[name] = _detached(names[name], home, memo)
        for cell, original in zip(cells, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # it is not filled yet
                cell.cell_contents = _detached(original.cell_contents, home, memo)
    return memo[id(value)]


def _relabelled(learner: GivenLearner, first: Examples, turn: int) -> tuple[Fitted, list[Any]]:
    """What a copy of ``fit`` learns from shuffled labels, and the models that it starts from: those
    that it refers to and leaves as they are, and any that goes on from its last fit."""
    memo: dict[int, Any] = {}
    fit = _detached(learner.fit, getattr(learner.fit, "__module__", None), memo)
    held = [(k, weights_of(k)) for k in memo.values() if _has_weights(k)]
    warm = [k for k in memo.values() if _is_warm(k)]
    labels = stream(learner.seed, "relabelling", turn).permutation(first.y)
    fitted = replace(learner, fit=fit, seed=learner.seed + turn).learn(Examples(first.x, labels))

    def stayed(module: nn.Module, before: Weights) -> bool:
        after = weights_of(module)
        return all(np.array_equal(after.get(name, ()), array) for name, array in before.items())

    kept = [module for module, before in held if stayed(module, before)]
    inner = {id(part) for module in kept for part in module.children()}
    return fitted, [*warm, *(module for module in kept if id(module) not in inner)]


def _has_weights(value: Any) -> bool:
    parameters = list(value.parameters()) if isinstance(value, nn.Module) else []
    return bool(parameters) and not any(map(nn.parameter.is_lazy, parameters))


def _is_warm(value: Any) -> bool:
    """In scikit-learn, what was fitted has a name that ends in an underscore."""
    settings = getattr(value, "__dict__", {})
    return settings.get("warm_start") is True and any(name[-1] == "_" for name in settings)


def _trained_start(start: Any, rest: Examples) -> str:
    if not isinstance(start, nn.Module):
        return f"its {type(start).__name__} is fitted already, and has warm_start=True"
    with suppress(GenboundsError):  # it is a part that takes other inputs
        if evidence := evidence_of_training(import_network(start, rest.shape), rest):
            return f"it uses weights that were trained, as {evidence}"
    return ""


def _knowledge(learner: GivenLearner, first: Examples, rest: Examples) -> str:
    """With shuffled labels, a learner that treats the classes alike and saw nothing else is as
    often worse than chance as better."""
    trials = []
    for turn in range(RELABELLINGS):
        fitted, starts = _relabelled(learner, first, turn)
        for start in () if turn else starts:
            if evidence := _trained_start(start, rest):
                return evidence
        decided = decisions(fitted(rest.x))
        trials.append((float((decided != rest.y).mean()), lead(decided, rest.y)))
        if trials[-1][1] <= 1e-12:
            return ""
        if trials[-1] == min(trials):
            best = fitted.returned
    error, its_lead = np.mean(trials, axis=0)
    # A network that learns slowly keeps the luck of its initialisation.
    if not beyond_luck(error, its_lead, len(rest.y)) or (
        isinstance(best, nn.Module) and not fit_to_labels(import_network(best, rest.shape), rest)
    ):
        return ""
    return f"with their labels shuffled, it still errs on only {error:.1%} of the other examples"


def signs_of_knowing(learner: GivenLearner, examples: Examples, picks: Array) -> Iterator[str]:
    unpicked = np.setdiff1d(np.arange(len(examples.y)), picks)
    rest = examples.take(stream(learner.seed, "tried").permutation(unpicked)[:TRIED])
    if len(rest.y) and (evidence := _knowledge(learner, examples.take(picks), rest)):
        yield (
            f"fit knows more than its picks: {evidence}. If that owes nothing to these examples, "
            f"as with pretraining on others or a rule of your own, {SAY_PRETRAINED}."
        )
