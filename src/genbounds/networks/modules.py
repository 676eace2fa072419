"""Torch modules: building one from layers, moving NumPy weights in and out, and scoring."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from genbounds.core.arrays import Array, Weights, chunks
from genbounds.core.lazy import rows_in_block
from genbounds.networks.calling import call
from genbounds.networks.dense import rows_at_once
from genbounds.networks.inputs import as_input, is_costly, usage_of
from genbounds.networks.layers import Convolution, Layer

MAX_ROWS, COSTLY_ROWS = 1024, 32
LOGITS_AT_ONCE = 2**22
BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)


def rectifier(dropout: float) -> nn.Module:
    """Dropout shares the ReLU's place, so that the weights' names do not depend on it."""
    return nn.Sequential(nn.ReLU(), nn.Dropout(dropout)) if dropout else nn.ReLU()


def sequential(layers: Sequence[Layer], dropout: float = 0.0) -> nn.Sequential:
    """Build the ReLU chain as a module that takes flat rows."""
    parts: list[nn.Module] = []
    holds_maps = None
    for layer in layers:
        if parts:
            parts.append(rectifier(dropout))
        if isinstance(layer, Convolution):
            if holds_maps and holds_maps != layer.input_shape:
                parts.append(nn.Flatten())
            if holds_maps != layer.input_shape:
                parts.append(nn.Unflatten(1, layer.input_shape))
            sizes = (layer.input_shape[0], layer.channels, layer.kernel, layer.stride)
            parts.append(nn.Conv2d(*sizes, bias=layer.has_bias))
            holds_maps = layer.output_shape
        else:
            if holds_maps:
                parts.append(nn.Flatten())
            parts.append(nn.Linear(layer.inputs, layer.outputs, bias=layer.has_bias))
            holds_maps = None
    return nn.Sequential(*parts)


def as_array(values: Any) -> Array:
    """Copy the values to an array in C order, and widen half precision."""
    if isinstance(values, Tensor):
        values = values.detach().cpu()
        values = (values.float() if values.dtype == torch.bfloat16 else values).numpy()
    array = np.array(values, order="C")
    return array.astype(np.float32) if array.dtype == np.float16 else array


def weights_of(module: nn.Module) -> Weights:
    return {name: as_array(value) for name, value in module.state_dict().items()}


def load(module: nn.Module, weights: Weights, device: str | None) -> nn.Module:
    module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return module if device is None else module.to(device)


def rows_for(module: nn.Module, numbers: int) -> int:
    """Choose how many inputs of so many numbers are scored at once."""
    if vocabulary := usage_of(module).vocabulary:
        return max(1, min(MAX_ROWS, LOGITS_AT_ONCE // (vocabulary * numbers)))
    widest = max((len(p) for p in module.parameters() if p.ndim), default=1)
    fitting = min(MAX_ROWS, rows_at_once(widest), rows_in_block((numbers,)))
    return COSTLY_ROWS if is_costly(module) else fitting


def as_evaluated(module: nn.Module, weights: Weights) -> Weights:
    """Load saved weights and only then change the mode, in which a layer may merge its adapter."""
    return weights_of(load(module.train(), weights, None).eval())


@torch.no_grad()
def predict(
    module: nn.Module, x: Array | Tensor, drop_activation: bool = True, copy: bool = True
) -> Array:
    """Return the logits in evaluation mode, with one transfer back from the device."""
    module.eval()
    parts = chunks(len(x), rows_for(module, math.prod(x.shape[1:])))
    inputs = (as_input(module, x[part], copy) for part in parts)
    logits = [call(module, rows, None, drop_activation).logits for rows in inputs]
    return torch.cat(logits).cpu().numpy()
