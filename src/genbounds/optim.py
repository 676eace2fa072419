"""Provide SGLD, Entropy-SGD and Entropy-SGLD as ordinary torch optimisers.

The loss is a mean over the batch. Thermal noise ε and inverse temperature τ are two names for one
thing: ε = √(2/τ).
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

Group = dict[str, Any]
Closure = Callable[[], Any]


def _check(settings: Group, positive: tuple[str, ...]) -> Group:
    for name, value in settings.items():
        if not (0 < value < math.inf or (value == 0 and name not in positive)):
            raise ValueError(
                f"{name} must be {'positive' if name in positive else 'at least 0'}: {value}"
            )
        if name in ("momentum", "average") and value >= 1:
            raise ValueError(f"{name} must be below 1: {value}")
    return settings


def _add_noise(parameter: Tensor, deviation: float) -> None:
    if deviation:
        parameter.add_(torch.randn_like(parameter), alpha=deviation)


def langevin_step(
    parameter: Tensor, centre: Tensor, gradient: Tensor, rate: float, gamma: float, noise: float
) -> None:
    """Take a step that is, for a small rate η, w ← w − η(∇L + γ(w − centre)) + √η·noise·N.

    The pull is integrated exactly, so the step is stable however far scoping takes γ, and only
    the loss causes a step-size bias.
    """
    pull = -math.expm1(-rate * gamma)
    parameter.lerp_(centre, pull).sub_(gradient, alpha=pull / gamma)
    _add_noise(parameter, noise * math.sqrt(pull * (2 - pull) / (2 * gamma)))


def _count_step(state: Group) -> int:
    state["step"] = state.get("step", torch.tensor(0)) + 1
    return int(state["step"])


def _nesterov(state: Group, name: str, gradient: Tensor, momentum: float) -> Tensor:
    """Return the direction of a step with Nesterov momentum. This may change ``gradient``."""
    if not momentum:
        return gradient
    if name not in state:
        state[name] = torch.zeros_like(gradient)
    torch.add(gradient, state[name], alpha=momentum, out=state[name])
    return gradient.add_(state[name], alpha=momentum)


class SGLD(Optimizer):
    """Stochastic gradient Langevin dynamics: w ← w − η∇L + √η·ε·N, with η = lr·t^(−decay).

    Args:
        params: The parameters, or groups of them, as for any torch optimiser.
        lr: The rate of the first step, t = 1.
        thermal_noise: ε.
        decay: The power by which the rate falls.
    """

    def __init__(
        self, params: ParamsT, lr: float = 0.1, thermal_noise: float = 1e-3, decay: float = 0.0
    ) -> None:
        settings = {"lr": lr, "thermal_noise": thermal_noise, "decay": decay}
        super().__init__(params, _check(settings, positive=("lr",)))

    def step(self, closure: Closure | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        rate = group["lr"] * _count_step(self.state[parameter]) ** -group["decay"]
                        parameter.sub_(parameter.grad, alpha=rate)
                        _add_noise(parameter, math.sqrt(rate) * group["thermal_noise"])
        return loss


class LocalEntropyOptimizer(Optimizer):
    """Ascend the local entropy F, whose gradient is τγ(μ − w). A Langevin chain estimates μ.

    ``step()`` is one inner step on the present gradients, and every ``inner_steps``-th is followed
    by an outer step, so an ordinary training loop works. In between, the parameters hold the
    chain; ``eval()`` puts the outer weights w there, and ``train()`` goes back. ``step(closure)``
    is a whole outer step, for which the closure computes gradients on a fresh batch each time.
    """

    def _gamma(self, group: Group, outer_steps_done: int) -> float:
        return float(group["gamma"])

    def _inner_rate(self, group: Group, inner_step: int) -> float:
        return float(group["inner_lr"])

    def _outer_step(self, group: Group, state: Group, outer_step: int) -> None:
        raise NotImplementedError

    def _started(self) -> Iterator[tuple[Tensor, Group]]:
        return ((parameter, state) for parameter, state in self.state.items() if "centre" in state)

    @torch.no_grad()
    def eval(self) -> None:
        """Put the outer weights into the parameters."""
        for parameter, state in self._started():
            if "chain" not in state:
                state["chain"] = parameter.clone()
                parameter.copy_(state["centre"])

    @torch.no_grad()
    def train(self) -> None:
        """Put the chain back into the parameters."""
        for parameter, state in self._started():
            if "chain" in state:
                parameter.copy_(state.pop("chain"))

    def step(self, closure: Closure | None = None) -> Any:
        if closure is None:
            self._inner_steps()
            return None
        self.train()
        while True:
            with torch.enable_grad():
                loss = closure()
            if self._inner_steps():
                return loss

    @torch.no_grad()
    def _inner_steps(self) -> bool:
        """Take one inner step for each parameter, and return whether the inner loop ended."""
        ended = [
            self._inner_step(group, parameter, parameter.grad)
            for group in self.param_groups
            for parameter in group["params"]
            if parameter.grad is not None
        ]
        return not ended or ended[0]

    def _inner_step(self, group: Group, parameter: Tensor, gradient: Tensor) -> bool:
        state = self.state[parameter]
        if "chain" in state:
            raise RuntimeError("Call optimizer.train() before computing gradients for a step.")
        if "centre" not in state:
            state["centre"], state["mean"] = parameter.clone(), parameter.clone()
        outer_done, inner_done = divmod(_count_step(state) - 1, group["inner_steps"])
        rate = self._inner_rate(group, inner_done + 1)
        langevin_step(
            parameter,
            state["centre"],
            gradient,
            rate,
            self._gamma(group, outer_done),
            group["thermal_noise"],
        )
        state["mean"].lerp_(parameter, 1 - group["average"])
        if inner_done + 1 < group["inner_steps"]:
            return False
        self._outer_step(group, state, outer_done + 1)
        parameter.copy_(state["centre"])
        state["mean"].copy_(parameter)
        return True


class EntropySGD(LocalEntropyOptimizer):
    """Chaudhari et al. (2017): w ← w + lr·(μ − w), with Nesterov momentum.

    Algorithm 1 of arXiv:1611.01838.

    Args:
        params: The parameters, or groups of them, as for any torch optimiser.
        lr: The outer rate.
        momentum: Nesterov momentum, in the outer step.
        inner_steps: The Langevin steps in an outer step.
        inner_lr: Their rate.
        thermal_noise: Their noise ε.
        gamma: The first scope γ, which pulls the chain towards w.
        scoping: At outer step t = 0, 1, ..., the scope is γ·(1 + scoping)^t.
        average: The weight of the old value in the chain's running mean μ.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1.0,
        momentum: float = 0.9,
        inner_steps: int = 20,
        inner_lr: float = 0.1,
        thermal_noise: float = 1e-4,
        gamma: float = 1e-4,
        scoping: float = 1e-3,
        average: float = 0.75,
    ) -> None:
        settings = {"lr": lr, "inner_steps": inner_steps, "inner_lr": inner_lr, "gamma": gamma}
        others = {"momentum": momentum, "thermal_noise": thermal_noise}
        others |= {"scoping": scoping, "average": average}
        super().__init__(params, _check(settings | others, positive=tuple(settings)))

    def _gamma(self, group: Group, outer_steps_done: int) -> float:
        # The cap prevents overflow.
        growth = min(outer_steps_done * math.log1p(group["scoping"]), 100)
        return float(group["gamma"] * math.exp(growth))

    def _outer_step(self, group: Group, state: Group, outer_step: int) -> None:
        step = _nesterov(state, "velocity", state["centre"] - state["mean"], group["momentum"])
        state["centre"].sub_(step, alpha=group["lr"])


class EntropySGLD(LocalEntropyOptimizer):
    """Dziugaite and Roy (2018): Langevin dynamics on exp(βF), in which w becomes a private prior.

    An outer step is w ← w + ηγ(μ − w) + √(2η/(βτ))·N: Algorithm 1 of arXiv:1712.09376.

    Args:
        params: The parameters, or groups of them, as for any torch optimiser.
        tau: The inverse temperature τ. They take the root of the training set's size.
        lr: Outer step t = 1, 2, ... has the rate η = lr·t^(−decay).
        beta: The weights are sampled from exp(β × local entropy).
        gamma: The scope γ. The prior around the weights has the variance 1/(τγ).
        inner_steps: The Langevin steps in an outer step.
        inner_lr: Inner step i = 1, 2, ... has the rate inner_lr·i^(−inner_decay).
        decay: See ``lr``.
        inner_decay: See ``inner_lr``.
        average: The weight of the old value in the chain's running mean μ.
    """

    def __init__(
        self,
        params: ParamsT,
        tau: float,
        lr: float = 1.0,
        beta: float = 1.0,
        gamma: float = 1.0,
        inner_steps: int = 20,
        inner_lr: float = 1.0,
        decay: float = 0.6,
        inner_decay: float = 1.0,
        average: float = 0.75,
    ) -> None:
        settings = {"tau": tau, "lr": lr, "beta": beta, "gamma": gamma}
        settings |= {"inner_steps": inner_steps, "inner_lr": inner_lr}
        others = {"decay": decay, "inner_decay": inner_decay, "average": average}
        checked = _check(settings | others, positive=tuple(settings))
        super().__init__(params, checked | {"thermal_noise": math.sqrt(2 / tau)})

    def _inner_rate(self, group: Group, inner_step: int) -> float:
        return float(group["inner_lr"] * inner_step ** -group["inner_decay"])

    def _outer_step(self, group: Group, state: Group, outer_step: int) -> None:
        rate = group["lr"] * outer_step ** -group["decay"]
        state["centre"].lerp_(state["mean"], rate * group["gamma"])
        _add_noise(state["centre"], math.sqrt(rate / group["beta"]) * group["thermal_noise"])
