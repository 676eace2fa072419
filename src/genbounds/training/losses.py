"""Define the training losses in torch. Each is a mean over the batch."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from genbounds.core.arrays import NO_TOKEN

Loss = Callable[[Tensor, Tensor], Tensor]


def _one_hot(logits: Tensor, y: Tensor) -> Tensor:
    classes = torch.arange(logits.shape[1], device=y.device)
    return (y[:, None] == classes).to(logits.dtype)


def _logistic(logits: Tensor, y: Tensor) -> Tensor:
    targets = y.to(logits.dtype)
    return functional.binary_cross_entropy_with_logits(logits[:, 0], targets) / math.log(2)


def bounded_cross_entropy(logits: Tensor, y: Tensor, bound: float = 4.0) -> Tensor:
    """Return −ln(e^−bound + (1 − 2e^−bound)·p_y), which lies within (0, bound].

    Dziugaite and Roy (2018), arXiv:1712.09376, in the appendix on their experiments.
    """
    floor = math.exp(-bound)
    likelihood = logits.softmax(dim=1).gather(1, y[:, None])
    return -(floor + (1 - 2 * floor) * likelihood).log().mean()


def _next_token(log_probabilities: Tensor, y: Tensor) -> Tensor:
    is_scored = y != NO_TOKEN
    return -(log_probabilities * is_scored).sum() / (is_scored.sum() * math.log(2))


_UNBOUNDED: dict[str, Loss] = {
    "sigmoid_ce": lambda f, y: functional.binary_cross_entropy_with_logits(f, _one_hot(f, y)),
    "squared": lambda f, y: functional.mse_loss(f, _one_hot(f, y)),
    "softmax_ce": functional.cross_entropy,
    "logistic": _logistic,
    "next_token": _next_token,
}
_OF_TARGETS: dict[str, Loss] = {"squared": functional.mse_loss, "absolute": functional.l1_loss}


def loss_function(name: str, bound: float, has_targets: bool = False) -> Loss:
    if has_targets:
        return _OF_TARGETS[name]
    return partial(bounded_cross_entropy, bound=bound) if name == "bounded_ce" else _UNBOUNDED[name]
