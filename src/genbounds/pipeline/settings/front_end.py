"""The settings of each front end."""

from typing import Annotated, Literal

import msgspec
from pydantic import Field

from genbounds.data.front_ends import features, table
from genbounds.pipeline.settings.base import Count, Distinct, Positive, Settings, Share, by_name

Power = Annotated[Positive, Field(le=1)]


class FrontEndSettings(Settings):
    """The keys that every front end takes. It works on square images, one at a time."""

    name: str
    """`gradients` or `scattering`."""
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
    """If not 0, this many fixed random waves of the features take their place."""
    bandwidth: Positive = 1.0
    """Of the Gaussian kernel that those waves stand for."""

    def front_end(self) -> features.FrontEnd:
        return msgspec.convert(self.model_dump(), table.FRONT_ENDS[self.name])


class Gradients(FrontEndSettings):
    """Oriented gradients."""

    name: Literal["gradients"]
    scales: Annotated[list[Annotated[Positive, Field(ge=0.3)]], Field(min_length=1), Distinct] = (
        Field([1.0])
    )
    """The blur before the derivative, in pixels. Each gives a group of maps."""
    sharpness: Annotated[Count, Field(le=16)] = 1
    """A direction responds with this power of the cosine of its angle to the gradient."""


class Scattering(FrontEndSettings):
    """A scattering transform with Morlet wavelets."""

    name: Literal["scattering"]
    octaves: Annotated[Count, Field(le=5)] = 2
    """The number of wavelet sizes."""
    second_order: Share = 1.0
    """The weight of the second-order groups. 0 leaves them out."""


FRONT_ENDS: dict[str, type[Settings]] = {"gradients": Gradients, "scattering": Scattering}
FrontEnd = Annotated[Gradients | Scattering, by_name(FRONT_ENDS)]
