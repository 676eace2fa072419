"""Check a model's own backward passes by finite differences. Torch's need no check."""

import copy
from collections.abc import Callable
from contextlib import suppress

import torch
from torch import Tensor
from torch.autograd.function import BackwardCFunction

from genbounds.core.errors import NotCovered
from genbounds.core.torch_state import seed_torch
from genbounds.measures.complexity.subject import Subject, differentiating, once
from genbounds.networks.calling import call
from genbounds.networks.inputs import as_input

ROWS, TOLERANCE = 4, 0.01
STEPS = (1e-7, 1e-5, 1e-3)  # One is short enough to cross no kink, and long enough for rounding.
CAUSE = "as happens with once_differentiable, or with checkpoint(use_reentrant=True)"


def _has_own_backward(loss: Tensor) -> bool:
    waiting, seen = [loss.grad_fn], set()
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [following for following, _ in node.next_functions]
    return any(isinstance(node, BackwardCFunction) for node in seen)


def _agrees(function: Callable[[float], Tensor], derivative: Tensor) -> bool:
    differences = ((function(step) - function(-step)) / (2 * step) for step in STEPS)
    return any((k - derivative).norm() <= TOLERANCE * k.norm() + 1e-12 for k in differences)


@once
def _right_orders(subject: Subject) -> int:
    """Count the orders of derivatives, up to 2, that torch gets right for this model."""
    module, rows = copy.deepcopy(subject.as_trained).cpu().double(), subject.some_rows[:ROWS]
    named = {k: p for k, p in module.named_parameters() if p.requires_grad}
    named = named or dict(module.requires_grad_().named_parameters())
    generator, y = torch.Generator().manual_seed(0), torch.tensor(subject.y[rows])
    start = {name: p.detach().clone() for name, p in named.items()}
    along = {k: torch.randn(p.shape, generator=generator).to(p) for k, p in named.items()}
    direction = torch.cat([part.flatten() for part in along.values()])

    def loss(step: float) -> Tensor:
        with torch.no_grad():
            for name, parameter in named.items():
                parameter.copy_(start[name] + step * along[name])
        seed_torch(0)
        logits = call(module, as_input(module, subject.x[rows]), None, subject.loss_takes_logits)
        return subject.loss(logits.logits.double(), y)

    def gradient(of: Tensor) -> Tensor:
        leaves = [*named.values()]
        parts = torch.autograd.grad(of, leaves, create_graph=True, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    # A model that cannot run in float64 is taken at its word.
    with suppress(NotCovered), differentiating(), torch.random.fork_rng([]):
        leaves = [*named.values()]
        is_used = [k is not None for k in torch.autograd.grad(loss(0), leaves, allow_unused=True)]
        if all(is_used) and not _has_own_backward(loss(0)):
            return 2
        first = gradient(loss(0))
        second = gradient(first @ direction) if first.requires_grad else 0 * first
        if not _agrees(loss, first @ direction):
            return 0
        return 2 if _agrees(lambda step: gradient(loss(step)), second) else 1
    return 2


def require_derivatives(subject: Subject, order: int) -> None:
    subject.inputs(slice(1))  # This refuses a model that mixes its rows.
    if (right := _right_orders(subject)) < order:
        which = ("first", "second")[right]
        raise NotCovered(f"its {which} derivatives differ from finite differences, {CAUSE}")
