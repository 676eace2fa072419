"""Measure a network's training error under growing Gaussian noise on its weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from genbounds.core.arrays import Examples
from genbounds.core.margins import error_on
from genbounds.core.streams import stream
from genbounds.networks.network import Checkpoint


@dataclass(frozen=True)
class FlatnessSettings:
    noise: Sequence[float]
    draws: int
    examples: int
    seed: int


class FlatnessRow(TypedDict):
    noise: float
    train_error: float


def flatness_rows(
    checkpoint: Checkpoint, sample: Examples, settings: FlatnessSettings, device: str = "cpu"
) -> list[FlatnessRow]:
    """Average over random directions, each of which is scaled to every noise level."""
    if checkpoint.diverged:
        return []
    network, scored = checkpoint.network, sample.take(slice(settings.examples))
    final, names = network.weights, network.architecture.parameter_names()
    errors = np.zeros((settings.draws, len(settings.noise)))
    for draw in range(settings.draws):
        rng = stream(settings.seed, "flatness", draw)
        direction = {name: rng.standard_normal(final[name].shape, np.float32) for name in names}
        for index, noise in enumerate(settings.noise):
            moved = final | {name: final[name] + noise * direction[name] for name in names}
            errors[draw, index] = error_on(network.with_weights(moved).predictor(device), scored)
    means = zip(settings.noise, errors.mean(axis=0).tolist(), strict=True)
    return [FlatnessRow(noise=noise, train_error=error) for noise, error in means]
