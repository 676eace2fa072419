"""A layer whose posterior is fitted along the principal axes of that layer's inputs.

A hidden dense layer is fitted along its leading axes only, and equals the prior along the rest.
Those would buy nearly nothing, and the optimiser's noise on them would cost KL and time.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from genbounds.core.arrays import Array, Examples, Weights
from genbounds.methods.pac_bayes.fitter import VARIANCE_FLOOR
from genbounds.methods.pac_bayes.stochastic import Tensors
from genbounds.networks.axes import principal_axes, times
from genbounds.networks.layers import Convolution, Dense, Layer

MIN_AXES, AXES_SHARE = (
    64,
    0.25,
)  # A dense layer keeps at least so many, and this share, of its axes.
AXES_ROWS, AXES_IMAGES = 8192, 512  # The axes are estimated from so many inputs.


def axes_of(layer: Layer, x: Tensor) -> Array:
    if isinstance(layer, Convolution):
        images = x[:AXES_IMAGES].reshape(-1, *layer.input_shape)
        x = functional.unfold(images, layer.kernel, stride=layer.stride).mT.flatten(0, 1)
    return principal_axes(x.cpu().numpy())


def first_axes(weights: Weights, layers: Sequence[Layer], examples: Examples) -> Weights:
    x, basis = torch.tensor(examples.flat[:: math.ceil(len(examples.y) / AXES_ROWS)]).float(), {}
    for layer in layers:
        basis[layer.weight_name] = axes_of(layer, x)
        arrays = [torch.tensor(weights[name]).float() for name in layer.names]
        weight, bias = arrays[0], arrays[1] if layer.has_bias else None
        if isinstance(layer, Convolution):
            x = functional.conv2d(x.reshape(-1, *layer.input_shape), weight, bias, layer.stride)
        else:
            x = functional.linear(x, weight, bias)
        x = x.flatten(1).relu()
    return basis


class LayerBasis:
    """The layer's parameters are its shift from the centre along the leading axes.

    One more column, the first, holds the prior's variance for all other axes.
    """

    def __init__(
        self, layer: Layer, centre: Array, axes: Array, is_last: bool, device: str
    ) -> None:
        inputs = math.prod(layer.weight_shape[1:])
        is_cut = isinstance(layer, Dense) and not is_last
        self._rank = min(inputs, max(MIN_AXES, round(AXES_SHARE * inputs))) if is_cut else inputs
        self._layer, self._centre, self._axes = layer, centre, axes
        self._fixed = torch.tensor(centre, dtype=torch.float32, device=device)
        self._leading = torch.tensor(axes[:, -self._rank :], device=device)

    def shift(self, weights: Array) -> Array:
        moved = (weights - self._centre).reshape(len(weights), -1)
        return np.pad(moved @ self._leading.cpu().numpy(), [(0, 0), (1, 0)])

    def projected(self, x: Tensor) -> Sequence[Tensor]:
        """Return the centre's outputs, x's squared length off the axes, and x along them."""
        along = x @ self._leading
        rest = x.square().sum(1, keepdim=True) - along.square().sum(1, keepdim=True)
        return functional.linear(x, self._fixed), rest.relu(), along

    def dense_moments(
        self, mean: Tensors, variance: Tensors, projected: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        (base, rest, along), weight, bias = (
            projected,
            self._layer.weight_name,
            self._layer.bias_name,
        )
        squares = torch.cat([rest, along * along], dim=1)
        spread = functional.linear(squares, variance[weight], variance.get(bias))
        centre = functional.linear(along, mean[weight][:, 1:], mean.get(bias)).add_(base)
        return centre, spread.add_(VARIANCE_FLOOR).sqrt_()

    def kernel(self, drawn: Tensor) -> Tensor:
        return self._fixed + (drawn[:, 1:] @ self._leading.T).view_as(self._fixed)

    def turn(
        self, axes: Array, shift: Tensor, log_ratio: Tensor, optimizer: torch.optim.Optimizer
    ) -> None:
        """Change to new axes. The mean stays, and each takes the precision that the old gave it."""
        old, self._axes = self._leading, axes
        self._leading = torch.tensor(axes[:, -self._rank :], device=old.device)
        change = old.T @ self._leading
        shift[:, 1:] = shift[:, 1:] @ change
        log_ratio[:, 1:] = -((-log_ratio[:, 1:]).expm1() @ change**2).clamp(min=-0.9).log1p()
        mixing = change**2 + (1 - (change**2).sum(0)) / len(change)
        for parameter in (shift, log_ratio):
            for kind, moment in optimizer.state[parameter].items():
                if kind == "exp_avg":
                    moment.zero_()
                elif moment.ndim:  # These mean squares must not start near 0 on a new axis.
                    moment[:, 1:] = moment[:, 1:] @ mixing

    def expanded(self, shift: Array, variance: Array) -> tuple[Array, Array]:
        """Return the mean of the weights, and the variance along every axis."""
        shape, rest = self._centre.shape, len(self._axes) - self._rank
        padded = np.pad(shift[:, 1:], [(0, 0), (rest, 0)]).reshape(shape)
        columns = [0] * rest + list(range(1, self._rank + 1))
        return self._centre + times(padded, self._axes.T), variance[:, columns].reshape(shape)
