"""The ReLU network of any depth. Its torch form is a Sequential of Linear and ReLU."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from genbounds.arrays import Array, Predictor, Spec, Weights
from genbounds.models.dense import Layer, Structure, forward, layers_of
from genbounds.streams import stream

if TYPE_CHECKING:
    from torch import nn

NORMAL_SCALE = 0.04
FIRST_BIAS = 0.1


def widths(spec: Spec) -> list[int]:
    return [spec["inputs"], *spec["hidden"], spec["outputs"]]


def prefixes(depth: int) -> list[str]:
    return [f"{2 * index}." for index in range(depth)]


def named(layers: Sequence[Layer]) -> Weights:
    """Copies of the layers, under their ``state_dict`` names."""
    weights = {}
    for prefix, (weight, bias) in zip(prefixes(len(layers)), layers, strict=True):
        weights[f"{prefix}weight"] = np.array(weight, np.float32, order="C")
        if bias is not None:
            weights[f"{prefix}bias"] = np.array(bias, np.float32)
    return weights


def initialise(spec: Spec, seed: int) -> Weights:
    layers = []
    for depth, (inputs, outputs) in enumerate(pairwise(widths(spec))):
        rng = stream(seed, "initialise", depth)
        if spec["init"] == "xavier":
            weight = rng.uniform(-1, 1, (outputs, inputs)) * np.sqrt(6 / (inputs + outputs))
            bias = rng.uniform(-1, 1, outputs) * np.sqrt(6 / (1 + outputs))
        elif spec["init"] == "zeros":
            weight, bias = np.zeros((outputs, inputs)), np.zeros(outputs)
        else:
            weight = NORMAL_SCALE * _normal_within_two_sigma(rng, (outputs, inputs))
            bias = np.full(outputs, 0.0 if depth else FIRST_BIAS)
        layers.append(Layer(weight, bias if spec["bias"] else None))
    return named(layers)


def _normal_within_two_sigma(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    values = rng.standard_normal(shape)
    while (outside := np.abs(values) > 2).any():
        values[outside] = rng.standard_normal(outside.sum())
    return values


def structure(spec: Spec) -> Structure:
    return Structure.of_chain(prefixes(len(spec["hidden"]) + 1), spec["bias"])


def build(spec: Spec) -> "nn.Module":
    from torch import nn

    modules: list[nn.Module] = []
    for inputs, outputs in pairwise(widths(spec)):
        modules += [nn.Linear(inputs, outputs, bias=spec["bias"]), nn.ReLU()]
    return nn.Sequential(*modules[:-1])


def predictor(spec: Spec, weights: Weights, device: str) -> Predictor:
    if device == "cpu":
        return partial(forward, layers_of(weights, structure(spec).layers))
    from genbounds.models.torch_bridge import load, predict

    return partial(predict, load(build(spec), weights, device))
