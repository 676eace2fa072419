"""Measure sharpness by the smallest box around the weights in which accuracy can fall by 0.1."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from torch import Tensor

from genbounds.core.arrays import Weights
from genbounds.core.errors import NotCovered
from genbounds.measures.complexity.derivatives import require_derivatives
from genbounds.measures.complexity.rows import Value
from genbounds.measures.complexity.search import found, search
from genbounds.measures.complexity.subject import (
    FLOOR,
    Subject,
    differentiating,
    once,
    squared_norm,
)

STEP_SIZES = np.linspace(0.5, 0.05, 10).tolist()  # The unit is half of the box's side.
BATCH = 256
FIRST_GUESS = 0.01  # The search starts at this share of the weights' root mean square.
ASCENT_GAIN = 0.85  # A whole ascent needs about this share of the radius that one step needs.
NOTE = "ascent may miss the worst change, so the true value may be larger"

Sides = dict[str, Tensor | float]


def _uphill(subject: Subject, weights: dict[str, Tensor], step: int) -> list[Tensor]:
    """Return the signs of the gradient on that step's examples, in parts that fit the cache."""
    rows = subject.some_rows
    size, leaves = min(BATCH, len(rows)), [weight.requires_grad_() for weight in weights.values()]
    batch = rows.take(range(step * size, (step + 1) * size), mode="wrap")
    totals = [torch.zeros_like(leaf, dtype=torch.float64) for leaf in leaves]
    for part in subject.batches(batch):
        with differentiating():
            loss = subject.loss(subject.for_loss(part, weights).double(), subject.labels(part))
            # The logarithm keeps a tiny loss's gradient within float32, and is undone below.
            gradients = torch.autograd.grad((loss + 1e-300).log(), leaves, materialize_grads=True)
        for total, gradient in zip(totals, gradients, strict=True):
            total += gradient.nan_to_num().double() * (loss.detach() * len(part))
    return [total.nan_to_num().sign().to(k) for total, k in zip(totals, leaves, strict=True)]


@once
def _first_uphill(subject: Subject) -> list[Tensor]:
    """Every ascent starts at the trained weights, so all share their first step."""
    return _uphill(subject, {name: weight.clone() for name, weight in subject.tensors.items()}, 0)


def worst_weights(subject: Subject, sides: Sides, radius: float) -> dict[str, Tensor]:
    """Maximise the training loss in the box by projected ascent along the gradient's signs."""
    require_derivatives(subject, 1)
    centre = subject.tensors
    shares = {name: torch.zeros_like(weight) for name, weight in centre.items()}

    def moved() -> dict[str, Tensor]:
        return {name: centre[name] + radius * sides[name] * shares[name] for name in centre}

    for step, step_size in enumerate(STEP_SIZES):
        signs = _uphill(subject, moved(), step) if step else _first_uphill(subject)
        for share, sign in zip(shares.values(), signs, strict=True):
            share.add_(sign, alpha=step_size).clamp_(-1, 1)
    return moved()


def _drop(subject: Subject, sides: Sides, radius: float) -> float:
    rows = subject.some_rows
    return subject.accuracy_lost(rows, worst_weights(subject, sides, radius)) / len(rows)


def _start(subject: Subject, sides: Sides, guess: float) -> float:
    """Search along the first step's direction, where a try costs a twentieth of an ascent."""
    require_derivatives(subject, 1)
    rows, signs = subject.some_rows, dict(zip(subject.tensors, _first_uphill(subject), strict=True))

    def drop_at(radius: float) -> float:
        moved = {k: w + radius * sides[k] * signs[k] for k, w in subject.tensors.items()}
        return subject.accuracy_lost(rows, moved) / len(rows)

    with suppress(NotCovered):
        return ASCENT_GAIN * found(search(drop_at, guess), "a start")
    return guess


def _radius(subject: Subject, sides: Sides, guess: float, symbol: str) -> float:
    return found(search(partial(_drop, subject, sides), _start(subject, sides, guess)), symbol)


@once
def alpha(subject: Subject) -> float:
    size = math.sqrt(squared_norm(subject.weights) / subject.count) or FLOOR
    sides: Sides = dict.fromkeys(subject.tensors, 1.0)
    return _radius(subject, sides, FIRST_GUESS * size, "α")


@once
def magnitude_alpha(subject: Subject) -> float:
    sides: Sides = {name: weight.abs() + FLOOR for name, weight in subject.tensors.items()}
    return _radius(subject, sides, FIRST_GUESS, "α′")


def _with_norm(subject: Subject, moved: Weights) -> Value:
    price = squared_norm(moved) * math.log(2 * subject.count) / (4 * alpha(subject) ** 2)
    return subject.reported(price + subject.confidence_term, NOTE)


MEASURES: dict[str, Callable[[Subject], Value]] = {
    "sharpness_init": lambda s: _with_norm(s, s.changes),
    "sharpness_orig": lambda s: _with_norm(s, s.weights),
    "sharpness_flatness": lambda s: s.reported(alpha(s) ** -2, NOTE),
    "sharpness_mag_flatness": lambda s: s.reported(magnitude_alpha(s) ** -2, NOTE),
}
