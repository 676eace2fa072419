"""Chains of dense layers with ReLU between them, in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genbounds.arrays import Array, Weights, chunks

ACTIVATIONS_AT_ONCE = 2**22


class Layer(NamedTuple):
    weight: Array
    """Outputs × inputs; a convolution's has two more axes."""
    bias: Array | None


@dataclass(frozen=True)
class Structure:
    """What the bounds may assume about a model."""

    parameters: Sequence[str]
    """The trained entries of the ``state_dict``."""
    layers: Sequence[str] = ()
    """If the model is a ReLU chain: the prefix of each layer's names, input first."""
    uncovered: str = ""
    """If it is not: why."""
    stride: int = 1
    """Of the convolutions, if the chain begins with any."""

    @classmethod
    def of_chain(cls, layers: Sequence[str], bias: bool, stride: int = 1) -> "Structure":
        kinds = ["weight", "bias"] if bias else ["weight"]
        return cls([layer + kind for layer in layers for kind in kinds], layers, stride=stride)


def layers_of(weights: Weights, prefixes: Sequence[str]) -> list[Layer]:
    return [Layer(weights[f"{name}weight"], weights.get(f"{name}bias")) for name in prefixes]


def dense_weights(weights: Weights, prefixes: Sequence[str]) -> Weights:
    """Only the arrays that the chain of layers uses."""
    names = (prefix + kind for prefix in prefixes for kind in ("weight", "bias"))
    return {name: weights[name] for name in names if name in weights}


def rows_at_once(width: int) -> int:
    return max(64, ACTIVATIONS_AT_ONCE // width)


def forward(layers: Sequence[Layer], x: Array) -> Array:
    """The logits, computed a few rows at a time so that memory does not grow with ``x``."""
    widest = max(len(layer.weight) for layer in layers)
    logits = np.empty((len(x), len(layers[-1].weight)), np.result_type(x, layers[0].weight))
    with np.errstate(all="ignore"):  # a diverged network is reported by the caller
        for rows in chunks(len(x), rows_at_once(widest)):
            signal = x[rows]
            for depth, (weight, bias) in enumerate(layers):
                if depth:
                    np.maximum(signal, 0, out=signal)
                signal = signal @ weight.T
                if bias is not None:
                    signal += bias
            logits[rows] = signal
    return logits


def with_bias_row(layer: Layer) -> Array:
    """Inputs × outputs in float32, with the bias (or zeros) as one more row."""
    outputs, inputs = layer.weight.shape
    matrix = np.zeros((inputs + 1, outputs), np.float32)
    matrix[:inputs] = layer.weight.T
    if layer.bias is not None:
        matrix[inputs] = layer.bias
    return matrix


def from_bias_row(matrix: Array, bias: bool) -> Layer:
    """The inverse of ``with_bias_row``, as views."""
    return Layer(matrix[:-1].T, matrix[-1] if bias else None)
