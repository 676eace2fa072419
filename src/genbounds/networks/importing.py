"""A model and data that a user passes from Python, as a checkpoint and examples."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from genbounds.core.arrays import Array, Examples, Predictor, Shape, Weights
from genbounds.core.errors import GenboundsError
from genbounds.networks.layers import Layer
from genbounds.networks.modules import load, predict, weights_of
from genbounds.networks.network import Checkpoint, Network
from genbounds.networks.tracing import describe

InitialWeights = nn.Module | Mapping[str, Any]
PROBE_ROWS = 1024  # enough to learn the number of classes


@dataclass(frozen=True)
class GivenModule:
    """The architecture of a module that exists already. It is used through copies alone, so the
    caller's model keeps its weights, its mode and its device."""

    template: nn.Module
    input_shape: Shape
    initial: Weights
    name: str = "given"

    def initial_weights(self, seed: int) -> Weights:
        return self.initial

    def parameter_names(self) -> list[str]:
        return [name for name, _ in self.template.named_parameters()]

    def layers(self) -> list[Layer]:
        return describe(self.module(), self.input_shape)

    def module(self) -> nn.Module:
        return copy.deepcopy(self.template)

    def predictor(self, weights: Weights, device: str) -> Predictor:
        """On the device where the caller put the model."""
        return partial(predict, load(self.module(), weights, None))


class Imported(NamedTuple):
    checkpoint: Checkpoint
    sample: Examples
    classes: int


def as_array(values: Any) -> Array:
    return values.detach().cpu().numpy() if isinstance(values, torch.Tensor) else np.asarray(values)


def as_examples(x: Any, y: Any) -> Examples:
    x, y = as_array(x), as_array(y)
    if x.ndim < 2 or not len(x) or y.size != len(x):
        raise GenboundsError(
            f"x needs one row and y one label for each example; their shapes are {x.shape} and "
            f"{y.shape}."
        )
    if x.dtype.kind not in "biuf" or not np.isfinite(x).all():
        raise GenboundsError("x must hold finite numbers only.")
    if y.dtype.kind not in "biuf" or not np.all((y >= 0) & (y == np.round(y.astype(float)))):
        raise GenboundsError("y must hold the class numbers 0, 1, and so on.")
    return Examples(x, y.astype(np.int64).ravel())


def import_model(model: nn.Module, initial: InitialWeights, x: Any, y: Any) -> Imported:
    """Checks that the model, its initial weights and the examples belong together."""
    sample = as_examples(x, y)
    given = initial.state_dict() if isinstance(initial, nn.Module) else initial
    before = {name: as_array(value) for name, value in given.items()}
    network = Network(GivenModule(model, sample.shape, before), weights_of(model))
    _check_trained_from(before, network)
    try:
        classes = max(2, network.predictor()(sample.x[:PROBE_ROWS]).shape[1])
    except RuntimeError as error:
        raise GenboundsError(f"The model cannot be applied to x: {error}") from error
    if (largest := sample.y.max()) >= classes:
        raise GenboundsError(f"y has the class {largest}, and the model tells {classes} apart.")
    return Imported(Checkpoint(network, before), sample, classes)


def _check_trained_from(before: Weights, network: Network) -> None:
    final, names = network.weights, network.architecture.parameter_names()
    for name in names:
        if name not in before or before[name].shape != final[name].shape:
            raise GenboundsError(
                f"The initial weights have no {name} of the shape {final[name].shape}."
            )
        if not (np.isfinite(final[name]).all() and np.isfinite(before[name]).all()):
            raise GenboundsError(f"{name} is not finite: training diverged.")
    if all(np.array_equal(final[name], before[name]) for name in names):
        raise GenboundsError(
            "The initial weights equal the trained ones. state_dict() shares its memory with the "
            "model, so take copy.deepcopy(model.state_dict()) before training."
        )
