"""A small convolutional ReLU network on images: strided convolutions, then dense layers."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from genbounds.core.arrays import Shape, Weights, image_shape
from genbounds.core.errors import GenboundsError
from genbounds.core.streams import stream
from genbounds.networks.chain import Chain
from genbounds.networks.layers import Convolution, Dense, Layer


@dataclass(frozen=True, kw_only=True)
class Cnn(Chain):
    name: str = "cnn"
    channels: tuple[int, ...] = (16, 32)
    kernel: int = 5
    stride: int = 2
    hidden: tuple[int, ...] = ()
    bias: bool = True
    shape: Shape | None = None
    """Of an image, unless it is grey and square."""

    def layers(self) -> list[Layer]:
        """Numbered as in the module, where reshapes and ReLUs take numbers too."""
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
