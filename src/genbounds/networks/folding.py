"""Fold batch norm into the layer before it, so that norms and noise apply to effective weights.

In evaluation mode, batch norm scales and shifts each channel. If nothing else reads the layer's
output, the two are one affine map.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import torch
from torch import nn

from genbounds.core.arrays import Array
from genbounds.networks.modules import BATCH_NORMS, as_array
from genbounds.networks.steps import Diagonal, Learned, Traced

LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)
LAYER_OPERATIONS = ("linear", "conv1d", "conv2d", "conv3d")


def _pairs(steps: Sequence[Traced]) -> Iterator[tuple[int, Traced, Learned]]:
    """Yield each per-channel map that alone reads its input: its index, the step before, itself."""
    readers = Counter(source for step in steps for source in step.sources)
    for index, step in enumerate(steps):
        source = step.sources[0]
        is_only_reader = source and readers[source] == 1
        if is_only_reader and isinstance(step, Learned) and isinstance(step.layer, Diagonal):
            yield index, steps[source - 1], step


def _fold(weight: Array, bias: Array | None, norm: Learned) -> tuple[Array, Array | None]:
    scaled = weight * norm.weight.reshape(-1, *[1] * (weight.ndim - 1))
    if bias is None:
        return scaled, norm.bias
    return scaled, bias * norm.weight + (0 if norm.bias is None else norm.bias)


def fold_steps(steps: list[Traced]) -> None:
    """Replace each per-channel map by the folded layer, which leaves the old layer unused."""
    for index, first, norm in _pairs(steps):
        if isinstance(first, Learned) and len(first.weight) == len(norm.weight):
            weight, bias = _fold(first.weight, first.bias, norm)
            steps[index] = replace(first, weight=weight, bias=bias, stored=False)


def fold_module(module: nn.Module, steps: Sequence[Traced], used_once: Collection[int]) -> None:
    """Fold the module's batch norms in place, given its steps.

    ``used_once`` has the ids of the tensors that only one operation reads. Folding into any other
    weight would also change its other uses.
    """
    steps_in = Counter(step.module for step in steps)
    for _, first, norm in _pairs(steps):
        layer, part = module.get_submodule(first.module), module.get_submodule(norm.module)
        if type(part) not in BATCH_NORMS or steps_in[norm.module] > 1:
            continue
        if not isinstance(layer, LAYERS) or first.operation not in LAYER_OPERATIONS:
            continue
        weight, channels = layer.weight, len(norm.weight)
        is_own = isinstance(weight, nn.Parameter) and id(weight) in used_once
        # A dense layer acts on the last axis, which is that of the channels only in flat rows.
        is_aligned = first.operation != "linear" or first.size == channels
        if type(layer) in LAYERS and is_own and is_aligned and len(weight) == channels:
            bias = None if layer.bias is None else as_array(layer.bias)
            layer.weight, layer.bias = (
                nn.Parameter(torch.tensor(array).to(weight))
                for array in _fold(as_array(weight), bias, norm)
            )
            module.set_submodule(norm.module, nn.Identity())
