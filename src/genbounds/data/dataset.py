"""A data set, and what is asked of the source that gives one."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from genbounds.core.arrays import Array, Examples, Shape
from genbounds.core.lazy import MAX_NUMBERS, held, mapped
from genbounds.core.parts import Named
from genbounds.core.settings import Share
from genbounds.core.streams import stream

MAX_BYTES = 20 * MAX_NUMBERS
"""For deformed images, which are held once and as bytes."""
MAX_AS_FLOATS = 50_000_000


@dataclass(frozen=True)
class ByteRows:
    """These inputs stay bytes, and become float32 only in the parts that are asked for."""

    stored: Array
    divisor: float
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> Shape:
        return tuple(self.stored.shape)

    def __len__(self) -> int:
        return len(self.stored)

    def reshape(self, *shape: int) -> "ByteRows":
        return ByteRows(self.stored.reshape(*shape), self.divisor)

    def __getitem__(self, rows: Any) -> Array:
        return np.asarray(np.divide(self.stored[rows], self.divisor, dtype=np.float32))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


@dataclass(frozen=True)
class Dataset:
    train: Examples | None
    """The pool from which training sets are drawn. A synthetic data set has none."""
    test: Examples
    class_names: list[str]
    """There are none where the labels are real targets."""
    divisor: float = 1.0
    """Inputs are the stored values over this, so that images can stay bytes."""
    deformation_seed: int | None = None
    """With one, the pool goes on without end, in deformed copies of its images."""
    texts: Sequence[list[str]] = ()
    """If the inputs are texts, these are the pool's and the test set's, and ``x`` has hashes."""
    encoding: Mapping[str, Any] = field(default_factory=dict)
    """For a user's file, this tells ``data.encoding`` how to turn new rows into inputs."""

    def for_front_end(self) -> list[Examples]:
        """Return the pool and the test set, with any texts in place of their hashes."""
        assert self.train is not None
        parts = [self.train, self.test]
        pairs = zip(parts, self.texts, strict=False)
        return [replace(part, x=np.array(texts, object)) for part, texts in pairs] or parts

    def drawn(self, positions: Array) -> Examples:
        """Return these draws of the pool, as a network gets them."""
        assert self.train is not None
        if self.deformation_seed is None:
            drawn = self.scaled(self.train.drawn(positions))
            return replace(drawn, x=held(drawn.x))
        from genbounds.data.deformation import deform  # it loads numba

        key = int(stream(self.deformation_seed, "deformation").integers(2**63))
        images = deform(self.train.x[:, 0], positions, key)[:, None]
        rows = cast(Array, ByteRows(images, self.divisor))
        y = self.train.y[positions % len(self.train.y)]
        return Examples(rows if images.size > MAX_AS_FLOATS else rows[:], y)

    def scaled(self, stored: Examples) -> Examples:
        """Scale stored examples of this data set, as a network gets them."""
        if self.divisor == 1 and stored.x.dtype != np.uint8:
            return stored
        x = mapped(stored.x, lambda rows: np.divide(rows, self.divisor, dtype=np.float32))
        return replace(stored, x=x)


@dataclass(frozen=True)
class DatasetSettings:
    test_size: int | None = None
    """For a synthetic source. The others come with their test set."""
    clean_test: bool = False


class Source(Named):
    label_noise: Share = 0.0
    """The chance that a label is redrawn uniformly from the classes."""
    clean_test: bool = False
    """If true, label noise affects only the training data, and otherwise the test set too."""

    def dataset_settings(self, test_size: int | None = None) -> DatasetSettings:
        """Without label noise, ``clean_test`` changes nothing, and so stays out of keys."""
        return DatasetSettings(test_size, self.clean_test and self.label_noise > 0)

    @abstractmethod
    def load(self, test_size: int | None, downloaded: Dataset | None) -> Dataset:
        """Return the examples with clean labels. ``downloaded`` holds a public source's files."""


class Pooled(Source):
    replacement: bool = False
    """Draw training sets with replacement. Such a set gets no guarantee or certificate."""


def noisy_labels(y: Array, classes: int, rate: float, rng: np.random.Generator) -> Array:
    """Redraw each label uniformly with probability ``rate``; at 1 the labels are fully random."""
    redrawn = rng.random(len(y)) < rate
    return np.where(redrawn, rng.integers(classes, size=len(y)), y)


def make_dataset(
    source: Source,
    test_size: int | None = None,
    downloaded: Dataset | None = None,
    clean_test: bool = False,
) -> Dataset:
    """Load what all runs on a source share, and add its label noise."""
    clean = source.load(test_size, downloaded)

    def noisy(part: str, examples: Examples) -> Examples:
        rng, classes = stream(0, "label noise", part), len(clean.class_names)
        return replace(examples, y=noisy_labels(examples.y, classes, source.label_noise, rng))

    if not clean.class_names:
        return clean
    train = None if clean.train is None else noisy("train", clean.train)
    return replace(clean, train=train, test=clean.test if clean_test else noisy("test", clean.test))
