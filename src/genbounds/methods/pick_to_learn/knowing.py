"""Look for signs that a user's ``fit`` knows more than the picks that it is given."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from types import CellType, CodeType, FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import nn

from genbounds.certificates.trained import (
    as_classes,
    beyond_luck,
    evidence_of_training,
    fit_to_labels,
    lead,
)
from genbounds.core.arrays import Array, Examples, Weights
from genbounds.core.errors import GenboundsError
from genbounds.core.streams import stream
from genbounds.networks.importing import import_network
from genbounds.networks.modules import weights_of

if TYPE_CHECKING:
    from genbounds.methods.pick_to_learn.given import Fitted, GivenLearner

TRIED, RELABELLINGS = 2000, 16


def _global_names(code: CodeType) -> set[str]:
    inner = (_global_names(part) for part in code.co_consts if isinstance(part, CodeType))
    return set(code.co_names).union(*inner)


def _detached(value: Any, home: str | None, memo: dict[int, Any]) -> Any:
    """Copy deeply, and copy a function of the module ``home`` with all that it refers to.

    A trial of ``fit`` then leaves no trace in a model that it trains in place.
    """
    if not (isinstance(value, FunctionType) and value.__module__ == home):
        try:
            made = copy.deepcopy(value, attempt := dict(memo))
        except Exception:  # It is a Python module, say, or it holds an open file.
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
            with suppress(ValueError):  # The cell is not filled yet.
                cell.cell_contents = _detached(original.cell_contents, home, memo)
    return memo[id(value)]


def _relabelled(learner: "GivenLearner", first: Examples, turn: int) -> tuple["Fitted", list[Any]]:
    """Return what a copy of ``fit`` learns from shuffled labels, and the models it starts from.

    Those are the ones that it refers to and leaves alone, and any that goes on from its last fit.
    """
    memo: dict[int, Any] = {}
    fit = _detached(learner.fit, getattr(learner.fit, "__module__", None), memo)
    held = [(k, weights_of(k)) for k in memo.values() if _has_weights(k)]
    warm = [k for k in memo.values() if _is_warm(k)]
    labels = stream(learner.seed, "relabelling", turn).permutation(first.y)
    fitted = learner.fitted(fit, Examples(first.x, labels), learner.seed + turn)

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
    with suppress(GenboundsError):  # It may be a part that takes other inputs.
        if evidence := evidence_of_training(import_network(start, rest.x), rest):
            return f"it uses weights that were trained, as {evidence}"
    return ""


def _knowledge(learner: "GivenLearner", first: Examples, rest: Examples) -> str:
    """With shuffled labels, a learner that treats the classes alike and saw nothing else is as
    often worse than chance as better."""
    trials, (judged, decided_by) = [], as_classes(rest)
    for turn in range(RELABELLINGS):
        fitted, starts = _relabelled(learner, first, turn)
        for start in () if turn else starts:
            if evidence := _trained_start(start, rest):
                return evidence
        decided = decided_by(fitted(rest.x))
        trials.append((float((decided != judged.y).mean()), lead(decided, judged.y)))
        if trials[-1][1] <= 1e-12:
            return ""
        if trials[-1] == min(trials):
            best = fitted.returned
    error, its_lead = np.mean(trials, axis=0)
    # A network that learns slowly keeps the luck of its initialisation.
    if not beyond_luck(error, its_lead, len(rest.y)) or (
        isinstance(best, nn.Module) and not fit_to_labels(import_network(best, rest.x), rest)
    ):
        return ""
    return f"with their labels shuffled, it still errs on only {error:.1%} of the other examples"


def signs_of_knowing(
    learner: "GivenLearner", examples: Examples, picks: Array, remedy: str
) -> Iterator[str]:
    unpicked = np.setdiff1d(np.arange(len(examples.y)), picks)
    rest = examples.take(stream(learner.seed, "tried").permutation(unpicked)[:TRIED])
    if len(rest.y) and (evidence := _knowledge(learner, examples.take(picks), rest)):
        yield (
            f"fit knows more than its picks: {evidence}. If that owes nothing to these examples, "
            f"as with pretraining on others or a rule of your own, {remedy}."
        )
