"""Compute measures from the weights' norms. Products over layers are taken in logarithms."""

import copy
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from genbounds.core.arrays import Array
from genbounds.core.errors import NotCovered
from genbounds.measures.complexity.rows import Value
from genbounds.measures.complexity.subject import Subject, once, squared_norm
from genbounds.measures.layer_norms import operator_norm
from genbounds.networks.calling import call, operation_name
from genbounds.networks.layers import Convolution
from genbounds.networks.modules import BATCH_NORMS
from genbounds.networks.operations import AVERAGES, SCALINGS
from genbounds.networks.steps import Diagonal, Fixed, Learned, Merge, Step
from genbounds.networks.tracing import steps_of

INEXACT = "a convolution's spectral norm is an upper bound"
FACTORED = "two layers follow each other directly, as in LoRA, and merged they give another value"
SKIPS = "the product runs over all layers, and ignores the skips"


class Squares(NamedTuple):
    """It holds a squared norm for each layer."""

    values: Array
    note: str = ""


def _steps_of(module: nn.Module, subject: Subject) -> list[Step]:
    return steps_of(copy.deepcopy(module), subject.shape)  # Tracing moves its module to the CPU.


@once
def _steps(subject: Subject) -> list[Step]:
    return _steps_of(subject.module, subject)


def _layers(subject: Subject) -> list[Learned]:
    return [step for step in _steps(subject) if isinstance(step, Learned)]


@once
def _changes(subject: Subject) -> list[Array]:
    at_start = _steps_of(subject.initial_module, subject)
    if at_start != _steps(subject):
        raise NotCovered("its steps depend on the values of its weights")
    before = (step.weight for step in at_start if isinstance(step, Learned))
    pairs = zip(_layers(subject), before, strict=True)
    return [np.subtract(now.weight, start, dtype=np.float64) for now, start in pairs]


def _spectral_of(subject: Subject, weights: list[Array]) -> Squares:
    layers = [step.layer for step in _layers(subject)]
    is_exact = not any(isinstance(layer, Convolution) for layer in layers)
    return Squares(np.square([*map(operator_norm, layers, weights)]), "" if is_exact else INEXACT)


def _frobenius_of(weights: list[Array]) -> Squares:
    return Squares(np.array([np.square(weight, dtype=np.float64).sum() for weight in weights]))


@once
def _spectral(subject: Subject) -> Squares:
    return _spectral_of(subject, [step.weight for step in _layers(subject)])


def _frobenius(subject: Subject) -> Squares:
    return _frobenius_of([step.weight for step in _layers(subject)])


def _scalings(subject: Subject) -> list[Fixed]:
    """A constant factor in ``forward`` counts as it would in the next layer's weights."""
    steps = (step for step in _steps(subject) if isinstance(step, Fixed))
    return [step for step in steps if step.operation in SCALINGS]


def _log_product(subject: Subject, squares: Squares, over_margin: bool) -> Value:
    with np.errstate(divide="ignore"):
        total = float(np.log(squares.values).sum())
        total += 2 * float(np.log([step.lipschitz for step in _scalings(subject)]).sum())
    skips = SKIPS if any(isinstance(step, Merge) for step in _steps(subject)) else ""
    note = "; ".join(filter(None, (squares.note, skips)))
    return Value(total - 2 * math.log(subject.margin) if over_margin else total, note)


def product(norms: Callable[[Subject], Squares], over_margin: bool, subject: Subject) -> Value:
    logarithm, note = _log_product(subject, norms(subject), over_margin)
    return Value(math.exp((logarithm - math.log(subject.m)) / 2), note)


def balanced_sum(norms: Callable[[Subject], Squares], over_margin: bool, subject: Subject) -> Value:
    """Sum the layers' squared norms, after rescaling them to be equal."""
    logarithm, note = _log_product(subject, norms(subject), over_margin)
    depth = len(_layers(subject))
    return subject.reported(depth * math.exp(logarithm / depth), note)


def _over_spectral(subject: Subject, squares: Squares) -> float:
    if not (spectral := _spectral(subject).values).all():
        raise NotCovered("a layer's weights are all zero")
    return float((squares.values / spectral).sum())


def spectral_complexity(from_initial: bool, subject: Subject) -> Value:
    squares = _frobenius_of(_changes(subject)) if from_initial else _frobenius(subject)
    factor, note = product(_spectral, True, subject)
    return Value(factor * math.sqrt(_over_spectral(subject, squares)), note)


def stable_ranks(subject: Subject) -> Value:
    return subject.reported(_over_spectral(subject, _frobenius(subject)), _spectral(subject).note)


def spectral_distance(subject: Subject) -> Value:
    squares, note = _spectral_of(subject, _changes(subject))
    return subject.reported(float(squares.sum()), note)


def _check_paths(subject: Subject) -> None:
    if any(isinstance(part, BATCH_NORMS) for part in subject.module.modules()):
        raise NotCovered("a batch norm cannot be folded into a layer before it")
    for step in _steps(subject):
        is_pooling = step.operation in AVERAGES or "max_pool" in step.operation
        if isinstance(step, Fixed) and not (step.homogeneous or is_pooling):
            raise NotCovered(f"{step.name} is not homogeneous, so paths have no weights")
        if isinstance(step, Learned) and not (step.stored or isinstance(step.layer, Diagonal)):
            raise NotCovered(f"the weights of {step.name} are not plain parameters")


class _SquaredConstants(TorchFunctionMode):
    """A constant factor is a weight on each path through it, and a difference adds its paths."""

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if (name := operation_name(func)) == "neg":
            return args[0]
        if name == "sub":
            return args[0] + args[1]
        if name in SCALINGS:
            args = [k if isinstance(k, torch.Tensor) else k * k for k in args]
        return func(*args, **kwargs or {})


def _path_norm(over_margin: bool, subject: Subject) -> Value:
    steps = _steps(subject)
    sources = (
        steps[k - 1] for step in steps if isinstance(step, Learned) for k in step.sources if k
    )
    is_factored = any(isinstance(step, Learned) for step in sources)
    paths = _paths(subject) / (subject.margin**2 if over_margin else 1)
    return subject.reported(paths, FACTORED if is_factored else "")


@once
@torch.no_grad()
def _paths(subject: Subject) -> float:
    _check_paths(subject)
    module = copy.deepcopy(subject.module).cpu().double()
    for parameter in module.parameters():
        parameter.square_()
    try:
        with _SquaredConstants():
            return float(call(module, torch.ones(1, *subject.shape).double()).logits.sum())
    except RuntimeError as error:
        raise NotCovered(f"it cannot run in float64 ({error})") from error


MEASURES: dict[str, Callable[[Subject], Value]] = {
    "params": lambda s: s.reported(s.count),
    "inverse_margin": lambda s: s.reported(s.margin**-2),
    "spec_init": partial(spectral_complexity, True),
    "spec_orig": partial(spectral_complexity, False),
    "prod_of_spec_over_margin": partial(product, _spectral, True),
    "prod_of_spec": partial(product, _spectral, False),
    "fro_over_spec": stable_ranks,
    "sum_of_spec_over_margin": partial(balanced_sum, _spectral, True),
    "sum_of_spec": partial(balanced_sum, _spectral, False),
    "prod_of_fro_over_margin": partial(product, _frobenius, True),
    "prod_of_fro": partial(product, _frobenius, False),
    "sum_of_fro_over_margin": partial(balanced_sum, _frobenius, True),
    "sum_of_fro": partial(balanced_sum, _frobenius, False),
    "fro_dist": lambda s: s.reported(squared_norm(s.changes)),
    "dist_spec_init": spectral_distance,
    "param_norm": lambda s: s.reported(squared_norm(s.weights)),
    "path_norm_over_margin": partial(_path_norm, True),
    "path_norm": partial(_path_norm, False),
}
