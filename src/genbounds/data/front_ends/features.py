"""From images to features. Each image is treated alone, so no statistic of the data enters."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from genbounds.core.arrays import Array, Examples, image_shape
from genbounds.core.lazy import is_lazy, lazy
from genbounds.core.parts import Named, Planned
from genbounds.core.runtime import ON_CPU, Runtime
from genbounds.core.settings import Count, Positive, Share
from genbounds.core.streams import stream
from genbounds.data.dataset import Dataset
from genbounds.data.front_ends.filters import pooled, upright

IMAGES_AT_ONCE = 64  # their maps stay in the processor's cache
SOFTENING = 0.5  # of the mean cell's length; it keeps empty cells from being blown up
TINY = 1e-12

Power = Annotated[Positive, Field(le=1)]


def _unit(rows: Array) -> Array:
    rows = rows.reshape(len(rows), -1)
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY))


def _compressed(values: Array, power: float) -> Array:
    return np.asarray(np.sign(values) * np.abs(values) ** power)


class FilterBank(Named):
    """The keys of `gradients` and `scattering`, which filter each plane of a square image."""

    deskew: bool = False
    """First shear each image upright, by its own moments."""
    equal_width: Share = 0.0
    """How far to stretch each image towards one common width."""
    pixel_power: Power = 1.0
    """Pixels are raised to this power."""
    orientations: Annotated[Count, Field(ge=2, le=64)] = 8
    """The number of directions."""
    cells: Count = 7
    """Each map is pooled to cells × cells values."""
    overlap: Annotated[Positive, Field(ge=0.1, le=10)] = 0.5
    """The pooling's standard deviation, in cells."""
    power: Power = 0.5
    """Pooled values are raised to this power."""
    centring: Share = 1.0
    """This share of a cell's mean over directions is taken off."""
    contrast: Share = 0.0
    """Each cell is divided by this power of its length."""
    brightness: Share = 0.0
    """The weight of a blurred copy of the image, beside 1 for each group of maps."""
    kernel_features: Annotated[int, Field(ge=0, multiple_of=2)] = 0
    """If this is not 0, the features are replaced by this many random Fourier features."""
    bandwidth: Positive = 1.0
    """The bandwidth of the Gaussian kernel that those random features approximate."""
    colours: Planned[int] = 1
    """The number of colour planes, each of which gets its own features."""

    @abstractmethod
    def groups(self, images: Array) -> Iterator[tuple[Array, float]]:
        """Yield groups of maps (images × maps × height × width), each with its weight."""

    @property
    @abstractmethod
    def maps(self) -> int:
        """The number of maps in all groups."""

    @property
    def size(self) -> int:
        """The number of features."""
        if self.kernel_features:
            return self.kernel_features
        blurred_image = (2 * self.cells) ** 2 if self.brightness else 0
        return self.colours * (self.maps * self.cells**2 + blurred_image)

    def features(self, examples: Examples) -> Examples:
        """Each row of the result has the length 1, or is 0."""
        _, height, width = image_shape((examples.flat.shape[1] // self.colours,))
        batches = (np.asarray(x, np.float32) for x, _ in examples.batches(IMAGES_AT_ONCE))
        parts = [self._described(images.reshape(-1, height, width)) for images in batches]
        if self.colours > 1:
            parts = [_unit(part.reshape(len(part) // self.colours, -1)) for part in parts]
        if count := self.kernel_features:
            waves = stream(0, "kernel features").standard_normal((parts[0].shape[1], count // 2))
            waves = (waves / self.bandwidth).astype(np.float32)
            phases = (part @ waves for part in parts)
            parts = [_unit(np.hstack([np.cos(phase), np.sin(phase)])) for phase in phases]
        return Examples(np.vstack(parts), examples.y)

    def apply(self, dataset: Dataset, runtime: Runtime = ON_CPU) -> Dataset:
        """Return the features as a data set like any other, so that later stages need not know."""
        assert dataset.train is not None
        train, test = (self._on_demand(dataset.scaled(k)) for k in (dataset.train, dataset.test))
        return Dataset(train, test, dataset.class_names)

    def _on_demand(self, images: Examples) -> Examples:
        """Lazy images get lazy features, which are computed as they are written to their file."""
        if not is_lazy(images.x):
            return replace(images, x=self.features(images).x)
        shape = len(images.y), self.size
        x = lazy(lambda rows: self.features(images.take(rows)).x, shape, np.float32)
        return replace(images, x=x)

    def _described(self, images: Array) -> Array:
        if self.deskew or self.equal_width:
            images = upright(images, self.deskew, self.equal_width)
        images = _compressed(images, self.pixel_power)
        groups = [weight * self._pooled(maps) for maps, weight in self.groups(images)]
        if self.brightness:
            groups.append(self.brightness * self._blurred(images))
        return _unit(np.hstack(groups))

    def _pooled(self, maps: Array) -> Array:
        cells = _compressed(pooled(maps, self.cells, self.overlap), self.power)
        cells -= self.centring * cells.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(cells, axis=1, keepdims=True)
        lengths += SOFTENING * lengths.mean(axis=(2, 3), keepdims=True) + TINY
        return _unit(cells / lengths**self.contrast)

    def _blurred(self, images: Array) -> Array:
        cells = pooled(images, 2 * self.cells, self.overlap)
        return _unit(cells - cells.mean(axis=(1, 2), keepdims=True))
