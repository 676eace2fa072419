"""A small convolutional ReLU network on images: strided convolutions, then dense layers."""

import math
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from genbounds.core.arrays import Weights, image_shape
from genbounds.core.errors import GenboundsError
from genbounds.core.settings import Count, problem
from genbounds.core.streams import stream
from genbounds.networks.chain import TrainedChain
from genbounds.networks.layers import Convolution, Dense, Layer
from genbounds.networks.settings import OfImages


class Cnn(TrainedChain, OfImages):
    """Strided convolutions with no padding, then dense layers, with ReLU between all."""

    name: Literal["cnn"] = "cnn"
    channels: Annotated[list[Count], Field(min_length=1)] = Field([16, 32])
    """The output channels of each convolution."""
    width: Count | None = None
    """The channels of every convolution. With `depth` it replaces `channels`, for sweeps."""
    depth: Annotated[Count, Field(le=100)] | None = None
    """The number of convolutions, each with `width` channels."""
    kernel: Count = 5
    """The side of every kernel."""
    stride: Count = 2
    """The stride of every convolution."""
    hidden: list[Count] = Field([])
    """The width of each dense hidden layer."""
    bias: bool = True
    """Whether layers have biases."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if (self.width is None) != (self.depth is None):
            raise problem(
                "width and depth go together. Add it.", "depth" if self.width else "width"
            )
        if self.width and self.channels != Cnn.model_fields["channels"].default:
            raise problem("width and depth set them already. Remove it.", "channels")
        return self

    def planned(self, **values: Any) -> Self:
        """Spell out the channels, so that both ways to give them have one key."""
        channels = [self.width] * self.depth if self.depth else self.channels
        return super().planned(**values, channels=channels)

    def layers(self) -> list[Layer]:
        """The layers are numbered as in the module, where reshapes and ReLUs take numbers too."""
        layers: list[Layer] = []
        maps, kernel = image_shape(self.shape or self.input_shape), (self.kernel, self.kernel)
        for depth, channels in enumerate(self.channels):
            if (side := min(maps[1:])) < self.kernel:
                raise GenboundsError(
                    f"convolution {depth + 1} gets maps of side {side}, less than its kernel. "
                    "Use fewer convolutions, a smaller kernel or a smaller stride."
                )
            layer = Convolution(f"{2 * depth + 1}.", self.bias, maps, channels, kernel, self.stride)
            layers.append(layer)
            maps = layer.output_shape
        sizes = pairwise([math.prod(maps), *self.hidden, self.outputs])
        for depth, size in enumerate(sizes, start=len(self.channels)):
            layers.append(Dense(f"{2 * depth + 2}.", self.bias, *size))
        return layers

    def initial_weights(self, seed: int) -> Weights:
        """He's normal initialisation, with biases of zero."""
        weights = {}
        for depth, layer in enumerate(self.layers()):
            shape = layer.weight_shape
            noise = stream(seed, "initialise", depth).standard_normal(shape, np.float32)
            weights[layer.weight_name] = noise * math.sqrt(2 / math.prod(shape[1:]))
            if self.bias:
                weights[layer.bias_name] = np.zeros(shape[0], np.float32)
        return weights
