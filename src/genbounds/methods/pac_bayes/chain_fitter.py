"""Fit a posterior for a ReLU chain, each of whose layers may have a basis of its own."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from genbounds.core.arrays import Examples, Weights, chunks
from genbounds.core.streams import torch_seed
from genbounds.core.torch_state import seed_torch
from genbounds.methods.pac_bayes.bases import AXES_ROWS, LayerBasis, axes_of, first_axes
from genbounds.methods.pac_bayes.fitter import VARIANCE_FLOOR, PosteriorFitter
from genbounds.methods.pac_bayes.gaussian import Gaussian
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.methods.pac_bayes.stochastic import Tensors, dense_moments
from genbounds.methods.pac_bayes.whitened import WhitenedPosterior
from genbounds.networks.axes import principal_axes, rotated, rotated_inputs
from genbounds.networks.layers import Convolution, Dense, Layer
from genbounds.task.risks import ERROR, Risk
from genbounds.task.surrogates import sampled
from genbounds.task.units import Units
from genbounds.training.train import is_worth_skipping_zeros

MAX_THREADS_TO_SKIP_ZEROS = 2  # That kernel uses one thread.

# The rest applies where every layer has a basis.
TURNS = (0.05, 0.1, 0.2, 0.35, 0.5)  # The axes follow the hidden inputs at these shares of epochs.
# At full weight from the start, the KL takes units that a deep chain needs. A spell above it then
# sheds those that buy little.
KL_TIMES, KL_SHARES = (0, 0.1, 0.5), (0.5, 1.7, 1)
COLLAPSING, RESCUE_SHARE = 0.2, 0.1  # Above this error, this share keeps the fit off the prior.
SMOOTHING = 0.15  # This share of the logits' spread steadies the first gradients of the 0-1 error.
FIRST_RATE = 2  # The rate starts at this multiple of lr, as it falls faster.


class ChainFitter(PosteriorFitter):
    def __init__(
        self,
        start: Weights,
        centre: Weights,
        layers: Sequence[Layer],
        examples: Examples,
        schedule: PacBayes,
        device: str,
        basis: Weights | None = None,
        risk: Risk = ERROR,
    ) -> None:
        """A ``basis`` is given only when a fit is resumed."""
        first, self._layers, self._centre = layers[0], layers, centre
        units = Units.of(risk, examples)
        self.basis, self._bases = dict(basis or {}), dict[str, LayerBasis]()
        if schedule.axes == "principal":
            # A basis for the first layer alone is a change of the inputs' coordinates.
            self.basis = self.basis or {first.weight_name: principal_axes(examples.x)}
            start, centre = rotated(start, self.basis), rotated(centre, self.basis)
            examples = rotated_inputs(examples, self.basis)
        elif schedule.axes == "every_layer":
            self.basis = self.basis or first_axes(start, layers, examples)
            for layer in layers:
                name, is_last = layer.weight_name, layer is layers[-1]
                own = LayerBasis(layer, centre[name], self.basis[name], is_last, device)
                self._bases[name], shift = own, own.shift(start[name])
                start, centre = start | {name: shift}, centre | {name: np.zeros_like(shift)}
        posterior = WhitenedPosterior(start, centre, schedule.shared_variance, device)
        self._skips_zeros = (
            device == "cpu"
            and torch.get_num_threads() <= MAX_THREADS_TO_SKIP_ZEROS
            and len(layers) > 1
            and isinstance(first, Dense)
            and not self._bases
            and is_worth_skipping_zeros(examples.x, first.outputs)
        )
        if self._skips_zeros:
            posterior.lay_out_by_input(first.weight_name)
        x = torch.tensor(examples.flat, dtype=torch.float32, device=device)
        # The first layer's inputs never change, so they are projected on its basis only once.
        is_narrowing = isinstance(first, Dense) and first.outputs <= first.inputs
        self._is_projected = bool(self._bases) and is_narrowing
        if self._is_projected:
            project = self._bases[first.weight_name].projected
            x = torch.cat([torch.cat([*project(x[k])], dim=1) for k in chunks(len(x), AXES_ROWS)])
        super().__init__(posterior, units, schedule)
        self._x = x

    def _dense(
        self, layer: Layer, x: Tensor, mean: Tensors, variance: Tensors
    ) -> tuple[Tensor, Tensor]:
        basis, is_first = self._bases.get(layer.weight_name), layer is self._layers[0]
        if basis and is_first and self._is_projected:
            parts = x.tensor_split([layer.outputs, layer.outputs + 1], dim=1)
            return basis.dense_moments(mean, variance, parts)
        if basis:
            return basis.dense_moments(mean, variance, basis.projected(x))
        if is_first and self._skips_zeros:
            # The import waits, as numba is slow to load.
            from genbounds.methods.pac_bayes.sparse_inputs import sparse_moments

            return sparse_moments(mean, variance, layer, x, VARIANCE_FLOOR)
        return dense_moments(mean, variance, layer, x, VARIANCE_FLOOR)

    def _convolved(self, layer: Convolution, x: Tensor, mean: Tensors, variance: Tensors) -> Tensor:
        """A batch shares one draw of the kernel, which is quick and biases no gradient."""
        drawn = {name: sampled(mean[name], variance[name].sqrt()) for name in layer.names}
        kernel, basis = drawn[layer.weight_name], self._bases.get(layer.weight_name)
        images, bias = x.reshape(len(x), *layer.input_shape), drawn.get(layer.bias_name)
        kernel = basis.kernel(kernel) if basis else kernel
        return functional.conv2d(images, kernel, bias, layer.stride).flatten(1)

    def _forward(self, x: Tensor) -> tuple[tuple[Tensor, Tensor], list[Tensor]]:
        """Return the moments of the logits, and the input of each layer after the first."""
        self._keep_other_axes_at_the_prior()
        moments, inputs = self.posterior.moments(), []
        for layer in self._layers[:-1]:
            if isinstance(layer, Convolution):
                x = self._convolved(layer, x, *moments).relu()
            else:
                x = sampled(*self._dense(layer, x, *moments)).relu_()
            inputs.append(x)
        return self._dense(self._layers[-1], x, *moments), inputs

    def _keep_other_axes_at_the_prior(self) -> None:
        for name in self._bases:
            self.posterior.parameters[f"log_ratio {name}"][:, 0] = 0

    def _logit_moments(self, rows: Tensor, elapsed: float) -> tuple[Tensor, Tensor]:
        (centre, deviation), _ = self._forward(self._x[rows])
        if not self._bases or self._risk.is_smooth(centre.shape[1]):
            return centre, deviation
        spread = centre - centre.mean(dim=1, keepdim=True) if centre.shape[1] > 1 else centre
        smoothing = SMOOTHING * (1 - elapsed)
        return centre, (deviation**2 + smoothing**2 * spread.square().mean()).sqrt()

    def _rate_share(self, elapsed: float) -> float:
        share = super()._rate_share(elapsed)
        return FIRST_RATE * share * (1 - elapsed) if self._bases else share

    def _kl_share(self, elapsed: float, error: float) -> float:
        if not self._bases:
            return 1.0
        if error > COLLAPSING and elapsed < KL_TIMES[-1]:
            return RESCUE_SHARE
        return math.exp(np.interp(elapsed, KL_TIMES, np.log(KL_SHARES)))

    def run_epoch(self, epoch: int, seed: int, error: float) -> float:
        if self._bases and epoch in {math.ceil(share * self._schedule.epochs) for share in TURNS}:
            seed_torch(torch_seed(seed, "posterior axes", epoch))
            self._turn()
        return super().run_epoch(epoch, seed, error)

    @torch.no_grad()
    def _turn(self) -> None:
        _, inputs = self._forward(self._x[:: math.ceil(self._n / AXES_ROWS)])
        for layer, x in zip(self._layers[1:], inputs, strict=True):
            name, parameters = layer.weight_name, self.posterior.parameters
            self.basis[name] = axes_of(layer, x)
            shift, log_ratio = parameters[f"shift {name}"], parameters[f"log_ratio {name}"]
            self._bases[name].turn(self.basis[name], shift, log_ratio, self.optimizer)

    def gaussian(self) -> Gaussian:
        self._keep_other_axes_at_the_prior()
        fitted, centre = self.posterior.gaussian(), self._centre
        mean, variance = fitted.mean, fitted.variance
        for name, axes in self.basis.items():
            if name in self._bases:
                mean[name], variance[name] = self._bases[name].expanded(mean[name], variance[name])
            else:
                # Only the shift turns back, as rounding the centre costs much under a narrow prior.
                mean[name] = centre[name] + (mean[name] - centre[name] @ axes) @ axes.T
        return Gaussian(mean, variance, self.basis)
