"""Compute PAC-Bayesian measures from the weight noise that the training accuracy withstands."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from genbounds.core.arrays import Weights
from genbounds.core.streams import stream
from genbounds.measures.complexity.rows import Value
from genbounds.measures.complexity.search import TOLERANCE, found, search
from genbounds.measures.complexity.subject import FLOOR, Subject, once, squared_norm

DRAWS = 10
FIRST_GUESS = 0.25  # The search starts at this share of the weights' root mean square.

Deviation = Callable[[float, Tensor], Tensor | float]
"""It gives the noise's standard deviation for a level and an array of weights."""


def uniform_deviation(sigma: float, weight: Tensor) -> float:
    return sigma


def magnitude_deviation(sigma: float, weight: Tensor) -> Tensor:
    return ((sigma * weight).square() + FLOOR**2).sqrt()


def perturbed(subject: Subject, deviation: Deviation, level: float, draw: int) -> dict[str, Tensor]:
    """Add noise whose direction depends on the draw alone, so the search follows one curve."""
    rng = stream(subject.settings.seed, "weight noise", draw)
    return {
        name: weight
        + deviation(level, weight)
        * torch.from_numpy(rng.standard_normal(weight.shape, np.float32)).to(weight)
        for name, weight in subject.tensors.items()
    }


def mean_drop(subject: Subject, deviation: Deviation, level: float, rough: bool = False) -> float:
    """Average the loss of accuracy over all draws. If ``rough``, each example gets only one."""
    every = np.arange(subject.m)
    parts = [every[draw::DRAWS] if rough else every for draw in range(DRAWS)]
    lost = sum(
        subject.accuracy_lost(rows, perturbed(subject, deviation, level, draw))
        for draw, rows in enumerate(parts)
        if len(rows)
    )
    return lost / sum(map(len, parts))


def _level(subject: Subject, deviation: Deviation, start: float, symbol: str) -> float:
    """Search roughly first, at a tenth of the cost. One full evaluation then usually confirms."""
    drop_at = partial(mean_drop, subject, deviation)
    near = search(partial(drop_at, rough=True), start, max(TOLERANCE / 3, 1 / subject.m))
    return found(search(drop_at, near.level), symbol)


@once
def sigma(subject: Subject) -> float:
    size = math.sqrt(squared_norm(subject.weights) / subject.count) or FLOOR
    return _level(subject, uniform_deviation, FIRST_GUESS * size, "σ")


@once
def magnitude_sigma(subject: Subject) -> float:
    return _level(subject, magnitude_deviation, FIRST_GUESS, "σ′")


def _pac_bayes(subject: Subject, moved: Weights) -> Value:
    return subject.reported(
        squared_norm(moved) / (4 * sigma(subject) ** 2) + subject.confidence_term
    )


def _magnitude_aware(subject: Subject, moved: Weights) -> Value:
    changes, variance = subject.changes.values(), magnitude_sigma(subject) ** 2
    prior = FLOOR**2 + (variance + 1) * squared_norm(moved) / subject.count
    nats = sum(np.log(prior / (FLOOR**2 + variance * change**2)).sum() for change in changes)
    return subject.reported(nats / 4 + subject.confidence_term)


MEASURES: dict[str, Callable[[Subject], Value]] = {
    "pacbayes_init": lambda s: _pac_bayes(s, s.changes),
    "pacbayes_orig": lambda s: _pac_bayes(s, s.weights),
    "pacbayes_flatness": lambda s: s.reported(sigma(s) ** -2),
    "pacbayes_mag_init": lambda s: _magnitude_aware(s, s.changes),
    "pacbayes_mag_orig": lambda s: _magnitude_aware(s, s.weights),
    "pacbayes_mag_flatness": lambda s: s.reported(magnitude_sigma(s) ** -2),
}
