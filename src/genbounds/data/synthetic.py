"""The two-class distributions of Nagarajan and Kolter (2019), arXiv:1902.04742, each with the
symmetry that gives its S′."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from genbounds.core.arrays import Examples
from genbounds.core.streams import stream
from genbounds.data.dataset import Dataset


@dataclass(frozen=True, kw_only=True)
class Distribution(ABC):
    name: str
    label_noise: float = 0.0

    @property
    @abstractmethod
    def inputs(self) -> int:
        """How many numbers an example has."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        """Draw examples whose labels have no noise."""

    @abstractmethod
    def mirror(self, sample: Examples) -> Examples:
        """Transform a sample into S′, which is distributed exactly like one."""

    def load(self, test_size: int | None, downloaded: Dataset | None) -> Dataset:
        assert test_size is not None
        return Dataset(None, self.draw(test_size, stream(0, "test")), ["0", "1"])


@dataclass(frozen=True, kw_only=True)
class Hyperspheres(Distribution):
    """Class 0 is uniform on the inner of two concentric spheres, class 1 on the outer one."""

    name: str = "hyperspheres"
    dim: int
    radii: tuple[float, float]

    @property
    def inputs(self) -> int:
        return self.dim

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        y = rng.integers(2, size=count)
        x = rng.standard_normal((count, self.dim), dtype=np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", x, x, dtype=np.float64))
        x *= (np.asarray(self.radii)[y] / lengths)[:, None]
        return Examples(x, y)

    def mirror(self, sample: Examples) -> Examples:
        """Move each point along its ray to the other sphere, and flip its label.

        The sphere is read from the point, not from its label, so S′ is distributed like S
        under label noise too.
        """
        inner, outer = self.radii
        on_inner = np.linalg.norm(sample.x, axis=1) < (inner + outer) / 2
        stretch = np.where(on_inner, outer / inner, inner / outer).astype(np.float32)
        return Examples(sample.x * stretch[:, None], 1 - sample.y)


@dataclass(frozen=True, kw_only=True)
class LinearExample(Distribution):
    """An input is (2yu, noise), with ‖u‖ = 1/√m for the size m of the training set."""

    name: str = "linear-example"
    signal_dim: int
    noise_dim: int
    m: int

    @property
    def inputs(self) -> int:
        return self.signal_dim + self.noise_dim

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        y = rng.integers(2, size=count)
        x = rng.standard_normal((count, self.inputs), dtype=np.float32)
        x *= np.float32(np.sqrt(32 / self.noise_dim))
        x[:, : self.signal_dim] = (2 * (2 * y - 1) / np.sqrt(self.m * self.signal_dim))[:, None]
        return Examples(x, y)

    def mirror(self, sample: Examples) -> Examples:
        """Negate the noise and keep the label."""
        x = sample.x.copy()
        x[:, self.signal_dim :] *= -1
        return Examples(x, sample.y)


@dataclass(frozen=True, kw_only=True)
class ExponentialExample(Distribution):
    """An input is (yu, noise), with ‖u‖ = √dim/2."""

    name: str = "exponential-example"
    dim: int

    @property
    def inputs(self) -> int:
        return 2 * self.dim

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        y = rng.integers(2, size=count)
        x = rng.standard_normal((count, self.inputs), dtype=np.float32)
        x[:, : self.dim] = (y - 0.5)[:, None]
        return Examples(x, y)

    def mirror(self, sample: Examples) -> Examples:
        """Negate the signal and the label."""
        x = sample.x.copy()
        x[:, : self.dim] *= -1
        return Examples(x, 1 - sample.y)


DISTRIBUTIONS: dict[str, type[Distribution]] = {
    "hyperspheres": Hyperspheres,
    "linear-example": LinearExample,
    "exponential-example": ExponentialExample,
}
