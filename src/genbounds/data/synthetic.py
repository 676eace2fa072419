"""The two-class distributions of Nagarajan and Kolter (2019), arXiv:1902.04742, each with the
symmetry that gives its S′."""

from abc import abstractmethod
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from genbounds.core.arrays import Examples
from genbounds.core.parts import Planned
from genbounds.core.settings import Count, Positive, problem
from genbounds.core.streams import stream
from genbounds.data.dataset import Dataset, Source


class Distribution(Source):
    """A source that draws each training set afresh."""

    test_size: Count = 8192
    """The size of the test set, which all sizes and seeds share."""

    @property
    def class_names(self) -> list[str]:
        return ["0", "1"]

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        """Draw examples whose labels have no noise."""

    def load(self, test_size: int | None, downloaded: Dataset | None) -> Dataset:
        assert test_size is not None
        return Dataset(None, self.draw(test_size, stream(0, "test")), self.class_names)


class Symmetric(Distribution):
    """A built-in distribution, whose symmetries are proved."""

    @property
    @abstractmethod
    def inputs(self) -> int:
        """An example has this many numbers."""

    @property
    @abstractmethod
    def isotropic(self) -> slice:
        """Rotating these coordinates of the inputs leaves the distribution as it is."""

    @abstractmethod
    def mirror(self, sample: Examples) -> Examples:
        """Transform a sample into S′, which is distributed exactly like one."""


class Hyperspheres(Symmetric):
    """Two concentric spheres, one for each class."""

    name: Literal["hyperspheres"] = "hyperspheres"
    dim: Annotated[Count, Field(ge=2)] = 100
    """The input dimension."""
    radii: tuple[Positive, Positive] = (1.0, 1.2)
    """The radii of the inner sphere (class 0) and the outer one (class 1)."""

    @field_validator("radii")
    @classmethod
    def _apart(cls, radii: tuple[float, float]) -> tuple[float, float]:
        if radii[0] >= radii[1]:
            fault = "equal, so the classes coincide" if radii[0] == radii[1] else "out of order"
            raise problem(f"the radii are {fault}. Give a smaller one first, as in [1.0, 1.2].")
        return radii

    @property
    def inputs(self) -> int:
        return self.dim

    @property
    def isotropic(self) -> slice:
        return slice(None)

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        """Class 0 is uniform on the inner sphere, and class 1 on the outer one."""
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


class LinearExample(Symmetric):
    """A weak signal beside much noise, for the model `linear`."""

    name: Literal["linear-example"] = "linear-example"
    signal_dim: Count = 1
    """K, the dimension of the signal."""
    noise_dim: Count = 10000
    """D, the dimension of the noise."""
    m: Planned[int] = 0
    """The size of the training set."""

    @property
    def inputs(self) -> int:
        return self.signal_dim + self.noise_dim

    @property
    def isotropic(self) -> slice:
        return slice(self.signal_dim, None)

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        """An input is (2yu, noise), with ‖u‖ = 1/√m."""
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


class ExponentialExample(Symmetric):
    """A signal beside as much noise, for the model `exponential`."""

    name: Literal["exponential-example"] = "exponential-example"
    dim: Count = 400
    """D, the dimension of the signal and of the noise."""

    @property
    def inputs(self) -> int:
        return 2 * self.dim

    @property
    def isotropic(self) -> slice:
        return slice(self.dim, None)

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        """An input is (yu, noise), with ‖u‖ = √dim/2."""
        y = rng.integers(2, size=count)
        x = rng.standard_normal((count, self.inputs), dtype=np.float32)
        x[:, : self.dim] = (y - 0.5)[:, None]
        return Examples(x, y)

    def mirror(self, sample: Examples) -> Examples:
        """Negate the signal and the label."""
        x = sample.x.copy()
        x[:, : self.dim] *= -1
        return Examples(x, 1 - sample.y)


DISTRIBUTIONS: dict[str, type[Symmetric]] = {
    "hyperspheres": Hyperspheres,
    "linear-example": LinearExample,
    "exponential-example": ExponentialExample,
}
