"""Oriented gradients: the positive part of the derivative in each of several directions."""

from collections.abc import Iterator

import numpy as np

from genbounds.arrays import Array, Spec
from genbounds.front_ends.filters import filtered, gaussian

TINY = 1e-6


def channels(spec: Spec, images: Array) -> Iterator[tuple[Array, float]]:
    """For each scale, the maps ‖∇‖·max(0, cos(angle to the direction))^sharpness."""
    side = images.shape[-1]
    angles = np.linspace(0, 2 * np.pi, spec["orientations"], endpoint=False)
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
    for scale in spec["scales"]:
        blur, slope = gaussian(side, scale), gaussian(side, scale, slope=True)
        gradient = np.stack([filtered(images, blur, slope), filtered(images, slope, blur)], axis=1)
        gradient = gradient.reshape(len(images), 2, -1)
        length = np.sqrt((gradient**2).sum(axis=1, keepdims=True))
        cosines = np.maximum(directions @ (gradient / (length + TINY)), 0)
        maps = cosines * length
        for _ in range(spec["sharpness"] - 1):
            maps *= cosines
        yield maps.reshape(len(images), -1, side, side), 1.0
