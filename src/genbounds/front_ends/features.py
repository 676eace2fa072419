"""From images to features. Each image is treated alone, so no statistic of the data enters."""

import math
from types import ModuleType

import numpy as np

from genbounds.arrays import Array, Spec, chunks
from genbounds.front_ends.filters import pooled
from genbounds.front_ends.upright import upright
from genbounds.streams import stream

IMAGES_AT_ONCE = 64  # their maps stay in the processor's cache
SOFTENING = 0.5  # of the mean cell's length; it keeps empty cells from being blown up
TINY = 1e-12


def _unit(rows: Array) -> Array:
    rows = rows.reshape(len(rows), -1)
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY))


def _compressed(values: Array, power: float) -> Array:
    return np.asarray(np.sign(values) * np.abs(values) ** power)


def _group(spec: Spec, maps: Array) -> Array:
    cells = _compressed(pooled(maps, spec["cells"], spec["overlap"]), spec["power"])
    cells -= spec["centring"] * cells.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(cells, axis=1, keepdims=True)
    lengths += SOFTENING * lengths.mean(axis=(2, 3), keepdims=True) + TINY
    return _unit(cells / lengths ** spec["contrast"])


def _brightness(spec: Spec, images: Array) -> Array:
    cells = pooled(images, 2 * spec["cells"], spec["overlap"])
    return _unit(cells - cells.mean(axis=(1, 2), keepdims=True))


def _described(front_end: ModuleType, spec: Spec, images: Array) -> Array:
    if spec["deskew"] or spec["equal_width"]:
        images = upright(images, spec["deskew"], spec["equal_width"])
    images = _compressed(images, spec["pixel_power"])
    groups = [weight * _group(spec, maps) for maps, weight in front_end.channels(spec, images)]
    groups += [spec["brightness"] * _brightness(spec, images)] if spec["brightness"] else []
    return _unit(np.hstack(groups))


def features(front_end: ModuleType, spec: Spec, x: Array) -> Array:
    """Rows of ``x`` are square images. Each row of the result has the length 1, or is 0."""
    side = math.isqrt(x.shape[1])
    images = np.asarray(x, np.float32).reshape(len(x), side, side)
    parts = [_described(front_end, spec, images[rows]) for rows in chunks(len(x), IMAGES_AT_ONCE)]
    if count := spec["kernel_features"]:
        waves = stream(0, "kernel features").standard_normal((parts[0].shape[1], count // 2))
        waves = (waves / spec["bandwidth"]).astype(np.float32)
        phases = (part @ waves for part in parts)
        parts = [_unit(np.hstack([np.cos(phase), np.sin(phase)])) for phase in phases]
    return np.vstack(parts)
