"""The fast path for dense ReLU chains: their logits in NumPy, with no need of torch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genbounds.core.arrays import Array, Weights, chunks
from genbounds.core.lazy import is_lazy, rows_in_block
from genbounds.networks.layers import Layer

ACTIVATIONS_AT_ONCE = 2**22


class Affine(NamedTuple):
    weight: Array
    """Outputs × inputs."""
    bias: Array | None


def affine_maps(layers: Sequence[Layer], weights: Weights) -> list[Affine]:
    return [Affine(*layer.arrays(weights)) for layer in layers]


def named_weights(layers: Sequence[Layer], maps: Sequence[Affine]) -> Weights:
    """Copies in float32, under their ``state_dict`` names."""
    weights = {}
    for layer, (weight, bias) in zip(layers, maps, strict=True):
        weights[layer.weight_name] = np.array(weight, np.float32, order="C")
        if layer.has_bias:
            weights[layer.bias_name] = np.array(bias, np.float32)
    return weights


def rows_at_once(width: int) -> int:
    return max(64, ACTIVATIONS_AT_ONCE // width)


def forward(maps: Sequence[Affine], x: Array) -> Array:
    """The logits, computed a few rows at a time so that memory does not grow with ``x``."""
    widest = max(len(weight) for weight, _ in maps)
    logits = np.empty((len(x), len(maps[-1].weight)), np.result_type(x.dtype, maps[0].weight))
    with np.errstate(all="ignore"):  # a diverged network is reported by the caller
        for rows in chunks(
            len(x), rows_in_block(x.shape[1:]) if is_lazy(x) else rows_at_once(widest)
        ):
            signal = x[rows]
            for depth, (weight, bias) in enumerate(maps):
                if depth:
                    np.maximum(signal, 0, out=signal)
                signal = signal @ weight.T
                if bias is not None:
                    signal += bias
            logits[rows] = signal
    return logits
