"""Fit each layer of a ReLU chain along the principal axes of that layer's inputs.

A hidden dense layer is fitted along its leading axes only, and equals the prior along the rest.
Those would buy nearly nothing, and the optimiser's noise on them would cost KL and time.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from genbounds.certificates.pac_bayes.axes import principal_axes, times
from genbounds.certificates.pac_bayes.fitter import VARIANCE_FLOOR, PosteriorFitter
from genbounds.certificates.pac_bayes.gaussian import Gaussian
from genbounds.certificates.pac_bayes.settings import Schedule
from genbounds.certificates.pac_bayes.stochastic import Tensors, sampled
from genbounds.certificates.pac_bayes.whitened import WhitenedPosterior
from genbounds.core.arrays import Array, Examples, Weights, chunks
from genbounds.core.streams import torch_seed
from genbounds.core.torch_state import seed_torch
from genbounds.networks.layers import Convolution, Dense, Layer

MIN_AXES, AXES_SHARE = 64, 0.25  # of a dense layer's inputs
TURNS = (0.05, 0.1, 0.2, 0.35, 0.5)  # shares of the epochs; hidden inputs change as the fit goes on
TURN_ROWS, TURN_IMAGES = 8192, 512
# At full weight from the start, the KL takes units that a deep chain needs. A spell above it then
# sheds those that buy little.
KL_TIMES, KL_SHARES = (0, 0.1, 0.5), (0.5, 1.7, 1)
COLLAPSING, RESCUE_SHARE = 0.2, 0.1  # an error, and the share that keeps the fit off the prior
SMOOTHING = 0.15  # of the logits' spread, at first. It steadies the gradient of the 0-1 error
FIRST_RATE = 2  # of lr, as it falls faster here


def _rank(layer: Layer, is_last: bool) -> int:
    inputs = math.prod(layer.weight_shape[1:])
    leading = max(MIN_AXES, round(AXES_SHARE * inputs))
    return min(inputs, leading) if isinstance(layer, Dense) and not is_last else inputs


def _axes_of(layer: Layer, x: Tensor) -> Array:
    if isinstance(layer, Convolution):
        images = x[:TURN_IMAGES].reshape(-1, *layer.input_shape)
        x = functional.unfold(images, layer.kernel, stride=layer.stride).mT.flatten(0, 1)
    return principal_axes(x.cpu().numpy())


def _first_axes(weights: Weights, layers: Sequence[Layer], examples: Examples) -> Weights:
    x, basis = torch.tensor(examples.flat[:: math.ceil(len(examples.y) / TURN_ROWS)]).float(), {}
    for layer in layers:
        basis[layer.weight_name] = _axes_of(layer, x)
        arrays = [torch.tensor(weights[name]).float() for name in layer.names]
        weight, bias = arrays[0], arrays[1] if layer.has_bias else None
        if isinstance(layer, Convolution):
            x = functional.conv2d(x.reshape(-1, *layer.input_shape), weight, bias, layer.stride)
        else:
            x = functional.linear(x, weight, bias)
        x = x.flatten(1).relu()
    return basis


class RotatedFitter(PosteriorFitter):
    """For a layer's weights, it fits the shift from the centre along the last columns of ``basis``,
    which it changes in place. One more column, first, holds the prior's variance for the rest."""

    def __init__(
        self,
        start: Weights,
        centre: Weights,
        layers: Sequence[Layer],
        examples: Examples,
        schedule: Schedule,
        device: str,
        basis: Weights,
    ) -> None:
        basis |= basis or _first_axes(start, layers, examples)
        self._layers, self._centre, self._basis, self._device = layers, centre, basis, device
        self._fixed = {
            k: torch.tensor(centre[k], dtype=torch.float32, device=device) for k in basis
        }
        self._axes = {layer.weight_name: self._leading(layer) for layer in layers}
        shifts = {}
        for name, axes in self._axes.items():
            moved = (start[name] - centre[name]).reshape(len(start[name]), -1)
            shifts[name] = np.pad(moved @ axes.cpu().numpy(), [(0, 0), (1, 0)])
        ends = (start | shifts, centre | {k: np.zeros_like(array) for k, array in shifts.items()})
        posterior = WhitenedPosterior(*ends, schedule.shared_variance, device)
        super().__init__(posterior, examples, schedule, device)
        # The first layer's inputs never change, so what follows from them alone is found once.
        first = layers[0]
        self._prepared = isinstance(first, Dense) and first.outputs <= first.inputs
        if self._prepared:
            parts = (self._parts(first, self._x[rows]) for rows in chunks(self._n, TURN_ROWS))
            self._x = torch.cat([torch.cat(part, dim=1) for part in parts])

    def _leading(self, layer: Layer) -> Tensor:
        rank = _rank(layer, layer is self._layers[-1])
        return torch.tensor(self._basis[layer.weight_name][:, -rank:], device=self._device)

    def _parts(self, layer: Layer, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The centre's outputs, x's squared length off the leading axes, and x along them."""
        along = x @ self._axes[layer.weight_name]
        rest = x.square().sum(1, keepdim=True) - along.square().sum(1, keepdim=True)
        return functional.linear(x, self._fixed[layer.weight_name]), rest.relu(), along

    def _dense(
        self, layer: Layer, x: Tensor, mean: Tensors, variance: Tensors
    ) -> tuple[Tensor, Tensor]:
        if self._prepared and layer is self._layers[0]:
            base, rest, along = x.tensor_split([layer.outputs, layer.outputs + 1], dim=1)
        else:
            base, rest, along = self._parts(layer, x)
        weight, bias = layer.weight_name, layer.bias_name
        squares = torch.cat([rest, along * along], dim=1)
        spread = functional.linear(squares, variance[weight], variance.get(bias))
        centre = functional.linear(along, mean[weight][:, 1:], mean.get(bias)).add_(base)
        return centre, spread.add_(VARIANCE_FLOOR).sqrt_()

    def _convolved(self, layer: Convolution, x: Tensor, mean: Tensors, variance: Tensors) -> Tensor:
        drawn = {name: sampled(mean[name], variance[name].sqrt()) for name in layer.names}
        fixed, axes = self._fixed[layer.weight_name], self._axes[layer.weight_name]
        kernel = fixed + (drawn[layer.weight_name][:, 1:] @ axes.T).view_as(fixed)
        images = x.reshape(len(x), *layer.input_shape)
        return functional.conv2d(images, kernel, drawn.get(layer.bias_name), layer.stride).flatten(
            1
        )

    def _forward(self, x: Tensor, inputs: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Adds the input of each later layer to ``inputs``."""
        for name in self._axes:
            self.posterior.parameters[f"log_ratio {name}"][:, 0] = 0
        moments = self.posterior.moments()
        for layer in self._layers[:-1]:
            if isinstance(layer, Convolution):
                x = self._convolved(layer, x, *moments).relu()
            else:
                x = sampled(*self._dense(layer, x, *moments)).relu_()
            inputs.append(x)
        return self._dense(self._layers[-1], x, *moments)

    def _logit_moments(self, x: Tensor, elapsed: float) -> tuple[Tensor, Tensor]:
        centre, deviation = self._forward(x, [])
        spread = centre - centre.mean(dim=1, keepdim=True) if centre.shape[1] > 1 else centre
        smoothing = SMOOTHING * (1 - elapsed)
        return centre, (deviation**2 + smoothing**2 * spread.square().mean()).sqrt()

    def _rate_share(self, elapsed: float) -> float:
        return FIRST_RATE * super()._rate_share(elapsed) * (1 - elapsed)

    def _kl_share(self, elapsed: float, error: float) -> float:
        if error > COLLAPSING and elapsed < KL_TIMES[-1]:
            return RESCUE_SHARE
        return math.exp(np.interp(elapsed, KL_TIMES, np.log(KL_SHARES)))

    def run_epoch(self, epoch: int, seed: int, error: float) -> float:
        if epoch in {math.ceil(share * self._schedule.epochs) for share in TURNS}:
            seed_torch(torch_seed(seed, "posterior axes", epoch))
            with torch.no_grad():
                self._forward(self._x[:: math.ceil(self._n / TURN_ROWS)], inputs := [])  # type: ignore[var-annotated]
                for layer, x in zip(self._layers[1:], inputs, strict=True):
                    self._turn(layer, _axes_of(layer, x))
        return super().run_epoch(epoch, seed, error)

    def _turn(self, layer: Layer, axes: Array) -> None:
        """The mean stays, and each new axis takes the precision that the old ones gave it."""
        name = layer.weight_name
        self._basis[name], old = axes, self._axes[name]
        self._axes[name] = self._leading(layer)
        change = old.T @ self._axes[name]
        shift, log_ratio = (
            self.posterior.parameters[f"{k} {name}"] for k in ("shift", "log_ratio")
        )
        shift[:, 1:] = shift[:, 1:] @ change
        log_ratio[:, 1:] = -((-log_ratio[:, 1:]).expm1() @ change**2).clamp(min=-0.9).log1p()
        for parameter in (shift, log_ratio):
            for kind, moment in self.optimizer.state[parameter].items():
                if kind == "exp_avg":
                    moment.zero_()
                elif moment.ndim:  # mean squares, which must not start near 0 on a new axis
                    moment[:, 1:] = moment[:, 1:] @ (
                        change**2 + (1 - (change**2).sum(0)) / len(change)
                    )

    def gaussian(self) -> Gaussian:
        for name in self._axes:
            self.posterior.parameters[f"log_ratio {name}"][:, 0] = 0
        fitted = self.posterior.gaussian()
        mean, variance = fitted.mean, fitted.variance
        for name, axes in self._basis.items():
            shape, rest = self._centre[name].shape, len(axes) + 1 - mean[name].shape[1]
            shift = np.pad(mean[name][:, 1:], [(0, 0), (rest, 0)]).reshape(shape)
            mean[name] = self._centre[name] + times(shift, axes.T)
            columns = [0] * rest + list(range(1, variance[name].shape[1]))
            variance[name] = variance[name][:, columns].reshape(shape)
        return Gaussian(mean, variance, self._basis)
