"""Torch modules: building one from layers, moving NumPy weights in and out, and scoring."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from genbounds.core.arrays import Array, Shape, Weights, chunks
from genbounds.networks.calling import call
from genbounds.networks.dense import rows_at_once
from genbounds.networks.layers import Convolution, Layer

MAX_ROWS = 1024
BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)


def rectifier(dropout: float) -> nn.Module:
    """One part with or without dropout, so that the weights keep their names."""
    return nn.Sequential(nn.ReLU(), nn.Dropout(dropout)) if dropout else nn.ReLU()


def sequential(layers: Sequence[Layer], dropout: float = 0.0) -> nn.Sequential:
    """The ReLU chain as a module that takes flat rows."""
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
    """A copy in C order, with half precision widened."""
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


def as_input(module: nn.Module, x: Array | Tensor, copy: bool = True) -> Tensor:
    """A copy with the module's device and precision, as a model may change its input in place."""
    like = next(module.parameters(), torch.zeros(()))
    tensor = x if isinstance(x, Tensor) else torch.from_numpy(np.ascontiguousarray(x))
    return tensor.to(like.device, like.dtype, copy=copy)


@torch.no_grad()
def predict(
    module: nn.Module, x: Array | Tensor, see_through: bool = True, copy: bool = True
) -> Array:
    """The logits in evaluation mode, with one transfer back from the device."""
    module.eval()
    widest = max((len(p) for p in module.parameters() if p.ndim), default=1)
    parts = chunks(len(x), min(MAX_ROWS, rows_at_once(widest)))
    inputs = (as_input(module, x[part], copy) for part in parts)
    logits = [call(module, rows, None, see_through).logits for rows in inputs]
    return torch.cat(logits).cpu().numpy()


def _as_indices(module: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
    return inputs[0].long()


@torch.no_grad()
def warmed_up(module: nn.Module, input_shape: Shape) -> nn.Module:
    """After one call, which gives lazy layers their sizes. All inputs travel as floats, so a
    module that takes only whole numbers, as an embedding does, gets a conversion in front."""
    x = as_input(module, torch.zeros(2, *input_shape))
    try:
        module.eval()(x)
    except RuntimeError as with_floats:
        module.register_forward_pre_hook(_as_indices, prepend=True)
        try:
            module(x)
        except RuntimeError:
            raise with_floats from None
    return module
