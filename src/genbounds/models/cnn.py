"""A small convolutional ReLU network on square images: strided convolutions, then dense layers."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from genbounds.arrays import Predictor, Spec, Weights
from genbounds.models.convolution import output_side
from genbounds.models.dense import Structure
from genbounds.streams import stream

if TYPE_CHECKING:
    from torch import nn


def weight_shapes(spec: Spec) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each layer's prefix in ``build``, where reshapes and ReLUs take numbers too."""
    side, kernel, convolutions = math.isqrt(spec["inputs"]), spec["kernel"], len(spec["channels"])
    for depth, (before, after) in enumerate(pairwise([1, *spec["channels"]])):
        yield f"{2 * depth + 1}.", (after, before, kernel, kernel)
        side = output_side(side, kernel, spec["stride"])
    widths = [spec["channels"][-1] * side**2, *spec["hidden"], spec["outputs"]]
    for depth, (before, after) in enumerate(pairwise(widths), start=convolutions):
        yield f"{2 * depth + 2}.", (after, before)


def initialise(spec: Spec, seed: int) -> Weights:
    """He's normal initialisation, with biases of zero."""
    weights = {}
    for depth, (prefix, shape) in enumerate(weight_shapes(spec)):
        noise = stream(seed, "initialise", depth).standard_normal(shape, np.float32)
        weights[f"{prefix}weight"] = noise * math.sqrt(2 / math.prod(shape[1:]))
        if spec["bias"]:
            weights[f"{prefix}bias"] = np.zeros(shape[0], np.float32)
    return weights


def structure(spec: Spec) -> Structure:
    layers = [prefix for prefix, _ in weight_shapes(spec)]
    return Structure.of_chain(layers, spec["bias"], spec["stride"])


def build(spec: Spec) -> "nn.Module":
    from torch import nn

    side, bias = math.isqrt(spec["inputs"]), spec["bias"]
    convolutions: list[nn.Module] = [nn.Unflatten(1, (1, side, side))]
    head: list[nn.Module] = [nn.Flatten()]
    for _, (after, before, *kernel) in weight_shapes(spec):
        if kernel:
            layer = nn.Conv2d(before, after, spec["kernel"], spec["stride"], bias=bias)
            convolutions += [layer, nn.ReLU()]
        else:
            head += [nn.Linear(before, after, bias=bias), nn.ReLU()]
    return nn.Sequential(*convolutions, *head[:-1])


def predictor(spec: Spec, weights: Weights, device: str) -> Predictor:
    from genbounds.models.torch_bridge import load, predict

    return partial(predict, load(build(spec), weights, device))
