"""Separable Gaussian filters, as matrices. Outside the image all is zero."""

import numpy as np

from genbounds.core.arrays import Array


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
