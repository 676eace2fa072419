"""Straighten each image by its own moments."""

import numpy as np

from genbounds.core.arrays import Array

USUAL_WIDTH = 1 / 6  # a standard deviation, as a share of the side
TINY = 1e-6


def upright(images: Array, deskew: bool, equal_width: float) -> Array:
    """Shear the slant away, and take the width the share ``equal_width`` of the way, on a log
    scale, to a usual one."""
    count, side, _ = images.shape
    axis = np.arange(side) - (side - 1) / 2
    mass = np.abs(images).astype(np.float64)
    mass /= mass.sum(axis=(1, 2), keepdims=True) + TINY

    def mean(values: Array) -> Array:
        return np.asarray((mass * values).sum(axis=(1, 2), keepdims=True))

    centre, down = mean(axis), axis[:, None] - mean(axis[:, None])
    slant = deskew * mean((axis - centre) * down) / (mean(down**2) + TINY)
    spine = centre + slant * down
    stretch = (np.sqrt(mean((axis - spine) ** 2) + TINY) / (USUAL_WIDTH * side)) ** equal_width
    source = np.clip(spine + stretch * axis + (side + 1) / 2, 0, side + 1)
    padded = np.zeros((count, side, side + 3), np.float32)
    padded[:, :, 1 : side + 1] = images
    left = source.astype(np.intp)
    before, after = (np.take_along_axis(padded, left + step, axis=2) for step in (0, 1))
    return np.asarray(before + (source - left) * (after - before), np.float32)
