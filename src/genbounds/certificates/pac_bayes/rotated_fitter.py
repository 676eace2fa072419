"""Fit each layer of a ReLU chain along the principal axes of that layer's inputs."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from genbounds.certificates.pac_bayes.axes import principal_axes, rotated, times
from genbounds.certificates.pac_bayes.fitter import VARIANCE_FLOOR, PosteriorFitter
from genbounds.certificates.pac_bayes.settings import MAX_PRINCIPAL_INPUTS, Schedule
from genbounds.certificates.pac_bayes.stochastic import dense_moments, sampled
from genbounds.certificates.pac_bayes.whitened import WhitenedPosterior
from genbounds.core.arrays import Examples, Weights
from genbounds.core.streams import torch_seed
from genbounds.networks.layers import Convolution, Layer

TURNS = (0, 0.05, 0.15, 0.3, 0.5)  # shares of the epochs; hidden inputs change as the fit goes on
TURN_ROWS, TURN_PATCHES = 8192, 512
KL_TIMES, KL_SHARES = (0, 0.2), (0.1, 1)  # at full weight from the start, a deep chain loses units


class RotatedFitter(PosteriorFitter):
    """Its parameters lie along ``basis``, which it fills and changes in place."""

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
        self._layers, self._centre, self._basis, self._device = layers, centre, basis, device
        first = layers[0]
        for layer in layers if not basis else ():
            if (inputs := math.prod(layer.weight_shape[1:])) <= MAX_PRINCIPAL_INPUTS:
                basis[layer.weight_name] = np.eye(inputs, dtype=np.float32)
                if layer is first and not isinstance(first, Convolution):
                    basis[first.weight_name] = principal_axes(examples.x)
        self._axes = {name: torch.tensor(axes, device=device) for name, axes in basis.items()}
        if not isinstance(first, Convolution) and first.weight_name in basis:
            examples = Examples(examples.flat @ basis[first.weight_name], examples.y)
            del self._axes[first.weight_name]  # the inputs never change, so they are rotated once
        ends = (rotated(start, basis), rotated(centre, basis))
        posterior = WhitenedPosterior(*ends, schedule.shared_variance, device)
        super().__init__(posterior, examples, schedule, device)

    def _forward(self, x: Tensor, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Leaves each layer's input in ``inputs``."""
        mean, variance = self.posterior.moments()
        for layer in self._layers:
            inputs[layer.weight_name], axes = x, self._axes.get(layer.weight_name)
            if isinstance(layer, Convolution):
                drawn = {k: sampled(mean[k], variance[k].sqrt()) for k in layer.names}
                kernel, bias = drawn[layer.weight_name], drawn.get(layer.bias_name)
                kernel = kernel if axes is None else (kernel.flatten(1) @ axes.T).view_as(kernel)
                images = x.reshape(len(x), *layer.input_shape)
                x = functional.conv2d(images, kernel, bias, layer.stride).flatten(1).relu()
                continue
            along = x if axes is None else x @ axes
            moments = dense_moments(mean, variance, layer, along, VARIANCE_FLOOR)
            if layer is not self._layers[-1]:
                x = sampled(*moments).relu_()
        return moments

    def _logit_moments(self, x: Tensor, elapsed: float) -> tuple[Tensor, Tensor]:
        return self._forward(x, {})

    def _kl_share(self, elapsed: float, error: float) -> float:
        return math.exp(np.interp(elapsed, KL_TIMES, np.log(KL_SHARES)))

    def run_epoch(self, epoch: int, seed: int, error: float) -> float:
        if epoch in {math.ceil(share * self._schedule.epochs) for share in TURNS}:
            torch.manual_seed(torch_seed(seed, "posterior axes", epoch))
            self._turn_all()
        return super().run_epoch(epoch, seed, error)

    @torch.no_grad()
    def _turn_all(self) -> None:
        inputs: dict[str, Tensor] = {}
        self._forward(self._x[:: math.ceil(self._n / TURN_ROWS)], inputs)
        for layer in (layer for layer in self._layers if layer.weight_name in self._axes):
            x = inputs[layer.weight_name]
            if isinstance(layer, Convolution):
                images = x[:TURN_PATCHES].reshape(-1, *layer.input_shape)
                x = functional.unfold(images, layer.kernel, stride=layer.stride).mT.flatten(0, 1)
            self._turn(layer.weight_name, principal_axes(x.cpu().numpy()))

    def _turn(self, name: str, axes: np.ndarray) -> None:
        """The mean stays, and each new axis takes the precision that the old ones gave it."""
        new = torch.tensor(axes, device=self._device)
        change = self._axes[name].T @ new
        shift, log_ratio = (
            self.posterior.parameters[f"{k} {name}"] for k in ("shift", "log_ratio")
        )
        shift.copy_((shift.flatten(1) @ change).view_as(shift))
        log_ratio.copy_(-((-log_ratio).exp().flatten(1) @ change**2).log().view_as(log_ratio))
        for parameter in (shift, log_ratio):
            for kind, moment in self.optimizer.state.get(parameter, {}).items():
                if moment.ndim:  # Adam's running mean is forgotten, and mean squares carry over
                    turned = (moment.flatten(1) @ change**2).view_as(moment)
                    moment.copy_(turned * (kind != "exp_avg"))
        self._basis[name], self._axes[name] = axes, new
        self.posterior.move_centre(name, times(self._centre[name], axes))
