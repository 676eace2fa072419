"""A data set, and what is asked of the source that gives one."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.core.streams import stream

MAX_NUMBERS = 500_000_000
"""A training set has to fit in memory several times over."""


@dataclass(frozen=True)
class Dataset:
    train: Examples | None
    """The pool from which training sets are drawn. A synthetic data set has none."""
    test: Examples
    class_names: list[str]
    divisor: float = 1.0
    """Inputs are the stored values over this, so that images can stay bytes."""

    def scaled(self, stored: Examples) -> Examples:
        """Examples of this data set as a network gets them."""
        if self.divisor == 1:
            return stored
        return Examples(np.divide(stored.x, self.divisor, dtype=np.float32), stored.y)


@dataclass(frozen=True)
class DatasetSettings:
    test_size: int | None = None
    """For a synthetic source. The others come with their test set."""


class Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def label_noise(self) -> float: ...

    def load(self, test_size: int | None, downloaded: Dataset | None) -> Dataset:
        """With clean labels. ``downloaded`` holds a public source's files."""


def noisy_labels(y: Array, classes: int, rate: float, rng: np.random.Generator) -> Array:
    """Redraw each label uniformly with probability ``rate``; at 1 the labels are fully random."""
    redrawn = rng.random(len(y)) < rate
    return np.where(redrawn, rng.integers(classes, size=len(y)), y)


def make_dataset(
    source: Source, test_size: int | None = None, downloaded: Dataset | None = None
) -> Dataset:
    """What all runs on a source share, with its label noise."""
    clean = source.load(test_size, downloaded)

    def noisy(part: str, examples: Examples) -> Examples:
        rng, classes = stream(0, "label noise", part), len(clean.class_names)
        return Examples(examples.x, noisy_labels(examples.y, classes, source.label_noise, rng))

    train = None if clean.train is None else noisy("train", clean.train)
    return replace(clean, train=train, test=noisy("test", clean.test))
