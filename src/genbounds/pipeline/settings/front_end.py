"""The settings of each front end."""

from typing import Annotated, Literal

import msgspec
from pydantic import Field

from genbounds.core.settings import Count, Distinct, Positive, Settings, Share, by_name
from genbounds.data.front_ends import features, pretrained, table

Power = Annotated[Positive, Field(le=1)]


class FilterSettings(Settings):
    """The keys of `gradients` and `scattering`, which filter each plane of a square image."""

    name: str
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

    def front_end(self, colours: int = 1) -> features.FilterBank:
        found = msgspec.convert(
            self.model_dump() | {"colours": colours}, table.FRONT_ENDS[self.name]
        )
        assert isinstance(found, features.FilterBank)
        return found


class Gradients(FilterSettings):
    """Oriented gradients."""

    name: Literal["gradients"]
    scales: Annotated[list[Annotated[Positive, Field(ge=0.3)]], Field(min_length=1), Distinct] = (
        Field([1.0])
    )
    """The blur before the derivative, in pixels. Each gives a group of maps."""
    sharpness: Annotated[Count, Field(le=16)] = 1
    """A direction responds with this power of the cosine of its angle to the gradient."""


class Scattering(FilterSettings):
    """A scattering transform with Morlet wavelets."""

    name: Literal["scattering"]
    octaves: Annotated[Count, Field(le=5)] = 2
    """The number of wavelet sizes."""
    second_order: Share = 1.0
    """The weight of the second-order groups. 0 leaves them out."""


class Pretrained(Settings):
    """The features of a backbone from `transformers`. It needs the extra `pretrained`."""

    name: Literal["pretrained"]
    model: Annotated[str, Field(min_length=1)]
    """A folder or else a name on Hugging Face, with weights as safetensors."""
    revision: str | None = None
    """A branch, tag or commit there."""
    size: Annotated[Count, Field(ge=16, le=1024)] = 224
    """Images are resized to this many pixels a side."""
    token: pretrained.Token = "first"
    """Of a transformer: its class token, or the mean of all. Convolutional maps are averaged."""


FRONT_ENDS: dict[str, type[Settings]] = {
    "gradients": Gradients,
    "scattering": Scattering,
    "pretrained": Pretrained,
}
FrontEnd = Annotated[Gradients | Scattering | Pretrained, by_name(FRONT_ENDS)]
