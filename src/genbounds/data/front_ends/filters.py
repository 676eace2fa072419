"""Blur, differentiate, pool and straighten images. Outside an image all is zero."""

import numpy as np

from genbounds.core.arrays import Array

USUAL_WIDTH = 1 / 6  # a standard deviation, as a share of the side
TINY = 1e-6


def gaussian(side: int, width: float, places: Array | None = None, slope: bool = False) -> Array:
    """Row i averages around ``places[i]`` or, with ``slope``, takes the derivative there."""
    pixels = np.arange(side)
    offsets = (pixels - (pixels if places is None else places)[:, None]) / width
    weights = np.exp(-(offsets**2) / 2) / (width * np.sqrt(2 * np.pi))
    weights[np.abs(offsets) > 6] = 0  # denormals are slow
    return np.asarray(weights * offsets if slope else weights, np.float32)


def filtered(maps: Array, down: Array, across: Array) -> Array:
    """Filter the last two axes."""
    rows = maps.reshape(-1, maps.shape[-1]) @ across.T
    return np.asarray(down @ rows.reshape(*maps.shape[:-1], -1))


def pooled(maps: Array, cells: int, overlap: float) -> Array:
    """Average around the centres of cells × cells squares, over ``overlap`` times their side."""
    side = maps.shape[-1]
    spacing = side / cells
    pool = gaussian(side, overlap * spacing, (np.arange(cells) + 0.5) * spacing - 0.5)
    return filtered(maps, pool, pool)


def upright(images: Array, deskew: bool, equal_width: float) -> Array:
    """Straighten each image by its own moments: shear the slant away, and take the width the share
    ``equal_width`` of the way, on a log scale, to a usual one."""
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
