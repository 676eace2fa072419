"""Measure a network's training error under growing Gaussian noise on its weights."""

from typing import TypedDict

import numpy as np

from genbounds.core.arrays import Examples
from genbounds.core.margins import error_on
from genbounds.core.streams import stream
from genbounds.networks.network import Checkpoint


class FlatnessRow(TypedDict):
    noise: float
    train_error: float


def flatness_rows(
    checkpoint: Checkpoint, scored: Examples, noise: list[float], draws: int, seed: int, device: str
) -> list[FlatnessRow]:
    """Average over random directions, each of which is scaled to every noise level."""
    if checkpoint.diverged:
        return []
    network = checkpoint.network
    final, names = network.weights, network.architecture.parameter_names()
    errors = np.zeros((draws, len(noise)))
    for draw in range(draws):
        rng = stream(seed, "flatness", draw)
        direction = {name: rng.standard_normal(final[name].shape, np.float32) for name in names}
        for index, level in enumerate(noise):
            moved = final | {name: final[name] + level * direction[name] for name in names}
            errors[draw, index] = error_on(network.with_weights(moved).predictor(device), scored)
    means = zip(noise, errors.mean(axis=0).tolist(), strict=True)
    return [FlatnessRow(noise=level, train_error=error) for level, error in means]
