"""Torch modules: building one from layers, moving NumPy weights in and out, and scoring."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from genbounds.core.arrays import Array, Weights, chunks
from genbounds.networks.dense import rows_at_once
from genbounds.networks.layers import Convolution, Layer

MAX_ROWS = 1024


def sequential(layers: Sequence[Layer]) -> nn.Sequential:
    """The ReLU chain as a module that takes flat rows."""
    parts: list[nn.Module] = []
    holds_maps = None
    for layer in layers:
        if parts:
            parts.append(nn.ReLU())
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


def weights_of(module: nn.Module) -> Weights:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load(module: nn.Module, weights: Weights, device: str | None) -> nn.Module:
    module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return module if device is None else module.to(device)


@torch.no_grad()
def predict(module: nn.Module, x: Array | Tensor) -> Array:
    """The logits in evaluation mode, with one transfer back from the device."""
    module.eval()
    parameters = list(module.parameters())
    rows = min(MAX_ROWS, rows_at_once(max(len(p) if p.ndim else 1 for p in parameters)))
    like = parameters[0]
    parts = []
    for part in chunks(len(x), rows):
        inputs = torch.as_tensor(x[part]).to(like.device, like.dtype)
        parts.append(module(inputs).reshape(len(inputs), -1))
    return torch.cat(parts).cpu().numpy()
