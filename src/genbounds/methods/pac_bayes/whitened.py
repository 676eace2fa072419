"""A posterior in its prior's units: mean = centre + √λ·shift, variance = λ·exp(log_ratio).

The KL is then ½ Σ (shift² + exp(log_ratio) − 1 − log_ratio). It does not depend on λ, its gradient
takes two sweeps over the weights, and one learning rate suits all layers.
"""

import math

import numpy as np
import torch
from torch import Tensor

from genbounds.core.arrays import Array, Weights
from genbounds.methods.pac_bayes.gaussian import Gaussian, grid_variance, variance_groups
from genbounds.methods.pac_bayes.stochastic import Tensors

LOG_LARGEST = math.log(grid_variance(1))
LOG_SMALLEST = -25.0
FIRST_NOISE = 0.25  # The first variance is this share of the weights' mean square.


class WhitenedPosterior:
    def __init__(
        self, start: Weights, centre: Weights, shared: bool, device: str, noise: float | None = None
    ) -> None:
        """With ``noise`` in place of ``FIRST_NOISE``, the prior starts as wide as suits the KL."""
        self._names = list(start)
        self._centre = {name: _tensor(centre[name], device) for name in start}
        self._scale_of: dict[str, str] = {}
        values: Weights = {}
        for number, group in enumerate(variance_groups(self._names, shared)):
            square = np.mean(np.concatenate([start[name].ravel() for name in group]) ** 2)
            variance = spread = FIRST_NOISE * square + 1e-6
            if noise is not None:
                moved = np.concatenate([(start[name] - centre[name]).ravel() for name in group])
                variance = noise * square + 1e-9
                spread = variance + np.mean(moved**2)
            log_variance = np.clip(math.log(spread), LOG_SMALLEST, LOG_LARGEST)
            values[f"log_variance {number}"] = np.array(log_variance)
            for name in group:
                self._scale_of[name] = f"log_variance {number}"
                values[f"shift {name}"] = (start[name] - centre[name]) / math.exp(log_variance / 2)
                values[f"log_ratio {name}"] = np.full(
                    start[name].shape, math.log(variance / spread)
                )
        self.parameters = {name: _tensor(value, device) for name, value in values.items()}
        self._transposes: dict[str, Tensor] = {}
        self._mean = {k: torch.empty_like(v, requires_grad=True) for k, v in self._centre.items()}
        self._variance = {
            k: torch.empty_like(v, requires_grad=True) for k, v in self._centre.items()
        }

    def lay_out_by_input(self, name: str) -> None:
        """Reorder a matrix in memory, before any optimiser sees it. Its shape and numbers stay."""
        for key in (f"shift {name}", f"log_ratio {name}"):
            self._transposes[key] = self.parameters[key].T.contiguous()
            self.parameters[key] = self._transposes[key].T
        self._centre[name] = self._centre[name].T.contiguous().T
        for moments in (self._mean, self._variance):
            moments[name] = torch.empty_like(self._centre[name], requires_grad=True)

    def optimised(self) -> list[Tensor]:
        """Return the parameters, each in C order, in which fused Adam copies nothing."""
        return list((self.parameters | self._transposes).values())

    def transposed_back(self, optimizer_state: Weights) -> Weights:
        """Convert between the shapes of ``optimised`` and those of ``parameters``, either way."""
        places = tuple(f"{n}." for n, key in enumerate(self.parameters) if key in self._transposes)
        return {k: v.T if k.startswith(places) else v for k, v in optimizer_state.items()}

    def _of(self, name: str) -> tuple[Tensor, Tensor, Tensor]:
        """Return the shift, the log ratio and the prior's log variance."""
        shift, log_ratio = self.parameters[f"shift {name}"], self.parameters[f"log_ratio {name}"]
        return shift, log_ratio, self.parameters[self._scale_of[name]]

    @torch.no_grad()
    def moments(self) -> tuple[Tensors, Tensors]:
        """Return the means and variances as leaves for autograd. The next call overwrites them."""
        for name in self._names:
            shift, log_ratio, log_variance = self._of(name)
            torch.addcmul(self._centre[name], shift, (log_variance / 2).exp(), out=self._mean[name])
            torch.add(log_ratio, log_variance, out=self._variance[name]).exp_()
            self._mean[name].grad = self._variance[name].grad = None
        return self._mean, self._variance

    @torch.no_grad()
    def set_gradients(self, kl_weight: float) -> None:
        """Set the gradient of loss + ``kl_weight`` × KL, after the loss's backward pass.

        The chain rule is by hand and in place; autograd's copies would cost a third of the step.
        """
        for_scales = {
            name: torch.zeros_like(self.parameters[name]) for name in self._scale_of.values()
        }
        for name in self._names:
            shift, log_ratio, log_variance = self._of(name)
            variance, scale = self._variance[name], log_variance.exp()
            for_mean, for_variance = _gradient(self._mean[name]), _gradient(variance)
            for_mean, for_variance = for_mean.mul_(scale.sqrt()), for_variance.mul_(variance)
            for_scale = _inner_product(for_mean, shift) / 2 + for_variance.sum()
            log_variance.grad = for_scales[self._scale_of[name]].add_(for_scale)
            shift.grad = for_mean.add_(shift, alpha=kl_weight)
            log_ratio.grad = for_variance.addcdiv_(variance, scale, value=kl_weight / 2)
            log_ratio.grad -= kl_weight / 2
        for key, transpose in self._transposes.items():
            transpose.grad = _gradient(self.parameters[key]).T

    @torch.no_grad()
    def keep_on_grid(self) -> None:
        for name in set(self._scale_of.values()):
            self.parameters[name].clamp_(LOG_SMALLEST, LOG_LARGEST)

    @torch.no_grad()
    def kl(self) -> float:
        """This float32 value only steers the fit. A certificate's KL is computed anew."""
        total = 0.0
        for name in self._names:
            shift, log_ratio, _ = self._of(name)
            total += float((shift * shift + log_ratio.expm1() - log_ratio).sum()) / 2
        return total

    @torch.no_grad()
    def gaussian(self) -> Gaussian:
        return Gaussian(*(_arrays(tensors) for tensors in self.moments()))

    def state(self) -> Weights:
        return _arrays(self.parameters)

    @torch.no_grad()
    def restore(self, state: Weights) -> None:
        for name, parameter in self.parameters.items():
            parameter.copy_(torch.tensor(state[name]))


def _tensor(array: Array, device: str) -> Tensor:
    """Use C order, as fused Adam pairs a parameter with its gradient by their places in memory."""
    return torch.tensor(np.array(array, order="C"), dtype=torch.float32, device=device)


def _inner_product(first: Tensor, second: Tensor) -> Tensor:
    if first.ndim == 2 and not first.is_contiguous():
        first, second = first.T, second.T  # This spares two copies.
    return first.ravel() @ second.ravel()


def _gradient(leaf: Tensor) -> Tensor:
    return torch.zeros_like(leaf) if leaf.grad is None else leaf.grad


def _arrays(tensors: Tensors) -> Weights:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}
