"""One training set: drawn afresh from a distribution, or as indices into a pool."""

from dataclasses import dataclass

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.core.errors import GenboundsError
from genbounds.core.streams import stream
from genbounds.data.dataset import noisy_labels
from genbounds.data.synthetic import Distribution


@dataclass(frozen=True)
class SampleSettings:
    m: int
    seed: int
    draw: int = 0
    """Each number gives an independent set."""
    pool_size: int | None = None
    replacement: bool = False


def draw_examples(distribution: Distribution, settings: SampleSettings) -> Examples:
    m, seed, draw = settings.m, settings.seed, settings.draw
    x, y = distribution.draw(m, stream(seed, "sample", m, draw))
    noise, classes = stream(seed, "label noise", m, draw), len(distribution.class_names)
    return Examples(x, noisy_labels(y, classes, distribution.label_noise, noise) if classes else y)


def draw_indices(settings: SampleSettings) -> Array:
    assert settings.pool_size is not None
    rng = stream(settings.seed, "sample", settings.m, settings.draw)
    return rng.choice(settings.pool_size, settings.m, settings.replacement)


@dataclass(frozen=True)
class GivenRows:
    """The training set of a network that was trained elsewhere, as positions in the pool."""

    pool_size: int
    path: str | None = None
    """The path of an ``.npy`` file. Without one, the whole pool is the training set."""
    name: str = "rows"

    def indices(self) -> Array:
        if self.path is None:
            return np.arange(self.pool_size)
        try:
            rows = np.asarray(np.lib.format.open_memmap(self.path, "r"))
        except (OSError, ValueError) as error:
            raise GenboundsError(f"{self.path} is no .npy file of numbers ({error}).") from error
        if rows.ndim != 1 or not rows.size or rows.dtype.kind not in "iu":
            raise GenboundsError(
                f"{self.path} must hold a list of whole numbers, and it has the shape {rows.shape} "
                f"and the type {rows.dtype}. For a mask, save np.flatnonzero(mask)."
            )
        if rows.min() < 0 or rows.max() >= self.pool_size:
            raise GenboundsError(
                f"{self.path} has positions from {rows.min()} to {rows.max()}, and the training "
                f"data has {self.pool_size:,} examples. Count from 0, in the data's own order."
            )
        if len(np.unique(rows)) < len(rows):
            raise GenboundsError(
                f"{self.path} repeats a position, and the theorems need independent examples. "
                "List each once."
            )
        return rows.astype(np.int64)
