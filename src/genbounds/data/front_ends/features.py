"""From images to features. Each image is treated alone, so no statistic of the data enters."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from genbounds.core.arrays import Array, Examples, chunks, image_shape
from genbounds.core.runtime import ON_CPU, Runtime
from genbounds.core.streams import stream
from genbounds.data.dataset import Dataset
from genbounds.data.front_ends.filters import pooled
from genbounds.data.front_ends.upright import upright

IMAGES_AT_ONCE = 64  # their maps stay in the processor's cache
SOFTENING = 0.5  # of the mean cell's length; it keeps empty cells from being blown up
TINY = 1e-12


def _unit(rows: Array) -> Array:
    rows = rows.reshape(len(rows), -1)
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY))


def _compressed(values: Array, power: float) -> Array:
    return np.asarray(np.sign(values) * np.abs(values) ** power)


@dataclass(frozen=True, kw_only=True)
class FilterBank(ABC):
    """The steps that the front ends of fixed filters share. docs/models.md has the settings."""

    name: str
    deskew: bool = False
    equal_width: float = 0.0
    pixel_power: float = 1.0
    orientations: int = 8
    cells: int = 7
    overlap: float = 0.5
    power: float = 0.5
    centring: float = 1.0
    contrast: float = 0.0
    brightness: float = 0.0
    kernel_features: int = 0
    bandwidth: float = 1.0
    colours: int = 1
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
        images = np.asarray(examples.x, np.float32).reshape(-1, height, width)
        planes = chunks(len(images), IMAGES_AT_ONCE * self.colours)
        parts = [self._described(images[rows]) for rows in planes]
        if self.colours > 1:
            parts = [_unit(part.reshape(len(part) // self.colours, -1)) for part in parts]
        if count := self.kernel_features:
            waves = stream(0, "kernel features").standard_normal((parts[0].shape[1], count // 2))
            waves = (waves / self.bandwidth).astype(np.float32)
            phases = (part @ waves for part in parts)
            parts = [_unit(np.hstack([np.cos(phase), np.sin(phase)])) for phase in phases]
        return Examples(np.vstack(parts), examples.y)

    def apply(self, dataset: Dataset, runtime: Runtime = ON_CPU) -> Dataset:
        assert dataset.train is not None
        train, test = (self.features(dataset.scaled(p)) for p in (dataset.train, dataset.test))
        return Dataset(train, test, dataset.class_names)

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
