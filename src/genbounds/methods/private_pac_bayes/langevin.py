"""A Langevin chain for the Gibbs posterior Q ∝ P·exp(−τL), where P = N(centre, deviation²·I).

It is the scheme BAOAB of Leimkuhler and Matthews (2013), arXiv:1203.5428, which has no step-size
bias in the weights' variance where the loss is quadratic.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from genbounds.core.arrays import Weights

MAX_MOBILITY = 30
STEPS_A_REFRESH = 5  # Momentum is refreshed only so often, as noise costs as much as a gradient.


@dataclass(frozen=True)
class Chain:
    tau: float
    deviation: float
    """This is the standard deviation of the prior."""
    step_size: float
    momentum: float = 0.0
    annealing_steps: int = 0
    """Over these, the inverse temperature rises from 0 to τ, as the time to the power 1.5."""

    def tau_at(self, step: int) -> float:
        if not self.annealing_steps:
            return self.tau
        return float(self.tau * min(1.0, step / self.annealing_steps) ** 1.5)


def mobility_along(x: Tensor) -> Tensor:
    """The less an input varies, the larger are the steps that are stable for its weights."""
    squares = torch.linalg.vector_norm(x, dim=0) ** 2
    return torch.reciprocal(4 * squares / squares.max().clamp(min=1e-30) + 1 / MAX_MOBILITY)


class GibbsSampler:
    """It moves the parameters in place. Their values at the start are the prior's centre."""

    def __init__(
        self, parameters: Sequence[Tensor], chain: Chain, mobilities: Sequence[Tensor] | None = None
    ) -> None:
        """``mobilities`` multiply each parameter's step size, which leaves Q as it is."""
        self._parameters, self._chain = parameters, chain
        mobilities = mobilities or [parameter.new_ones(()) for parameter in parameters]
        self._step_lengths = [(2 * chain.step_size * mobility).sqrt() for mobility in mobilities]
        self._centres = [parameter.detach().clone() for parameter in parameters]
        self._velocities = [torch.zeros_like(parameter) for parameter in parameters]
        self._work = torch.zeros(3, dtype=torch.float64, device=parameters[0].device)
        self.steps = 0

    @property
    def work(self) -> tuple[float, float]:
        """Σ Δτ·L over the annealing, and the variance that the batches' noise gives it."""
        total, variance, _ = self._work.tolist()
        return total, variance

    @torch.no_grad()
    def draw_from_prior(self) -> None:
        for parameter, centre, velocity in self._tensors():
            parameter.normal_(0, self._chain.deviation).add_(centre)
            velocity.normal_()

    def advance(self, loss: Callable[[], Tensor], steps: int) -> None:
        """``loss`` gives L, or an unbiased estimate of it."""
        for _ in range(steps):
            self.steps += 1
            value, tau = loss(), self._chain.tau_at(self.steps)
            if rise := tau - self._chain.tau_at(self.steps - 1):
                now, before = value.detach().double(), self._work[2]
                self._work += torch.stack(
                    [rise * now, (rise * (now - before)) ** 2 / 2, now - before]
                )
            self._step(torch.autograd.grad(value, self._parameters, materialize_grads=True), tau)

    def _tensors(self) -> "zip[tuple[Tensor, Tensor, Tensor]]":
        return zip(self._parameters, self._centres, self._velocities, strict=True)

    @torch.no_grad()
    def _step(self, gradients: Sequence[Tensor], tau: float) -> None:
        chain = self._chain
        kept = chain.momentum**STEPS_A_REFRESH
        # At random times: a mode in step with a fixed period would never relax.
        refreshed = not chain.momentum or int(torch.randint(STEPS_A_REFRESH, ())) == 0
        for tensors, gradient, unit in zip(
            self._tensors(), gradients, self._step_lengths, strict=True
        ):
            parameter, centre, velocity = tensors
            length = (unit / math.sqrt(tau)).clamp(max=chain.deviation / 2)
            force = (centre - parameter).sub_(gradient, alpha=tau * chain.deviation**2)
            velocity.addcmul_(force, length / chain.deviation**2)
            if refreshed:
                parameter.addcmul_(velocity, length / 2)
                velocity.mul_(kept).add_(torch.randn_like(velocity), alpha=math.sqrt(1 - kept**2))
            parameter.addcmul_(velocity, length / 2 if refreshed else length)

    def _changing(self) -> list[Tensor]:
        return [*self._parameters, *self._velocities, self._work]

    def state(self) -> Weights:
        tensors = [*self._changing(), torch.tensor(self.steps)]
        return {str(number): t.detach().cpu().numpy().copy() for number, t in enumerate(tensors)}

    @torch.no_grad()
    def restore(self, state: Weights) -> None:
        *arrays, steps = (state[str(number)] for number in range(len(state)))
        for tensor, array in zip(self._changing(), arrays, strict=True):
            tensor.copy_(torch.tensor(array))
        self.steps = int(steps)
