"""Define the layers of a ReLU chain, in which each layer feeds the next through a ReLU.

Signals pass from layer to layer as flat rows, channel by channel.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from genbounds.core.arrays import Array, Shape, Weights


@dataclass(frozen=True)
class _Named:
    prefix: str
    """Its names in the ``state_dict`` start with this, such as ``0.``."""
    has_bias: bool

    @property
    def weight_name(self) -> str:
        return f"{self.prefix}weight"

    @property
    def bias_name(self) -> str:
        return f"{self.prefix}bias"

    @property
    def names(self) -> list[str]:
        return [self.weight_name, self.bias_name] if self.has_bias else [self.weight_name]

    def arrays(self, weights: Weights) -> tuple[Array, Array | None]:
        """Return its weight and its bias."""
        return weights[self.weight_name], weights[self.bias_name] if self.has_bias else None


@dataclass(frozen=True)
class Dense(_Named):
    inputs: int
    outputs: int

    @property
    def weight_shape(self) -> Shape:
        return self.outputs, self.inputs

    @property
    def positions(self) -> int:
        """Return how often each weight is used for one example."""
        return 1


@dataclass(frozen=True)
class Convolution(_Named):
    """The convolution has two dimensions."""

    input_shape: tuple[int, int, int]
    """The axes are channels, height and width."""
    channels: int
    kernel: tuple[int, int]
    stride: int | tuple[int, int]
    padding: tuple[tuple[int, int], tuple[int, int]] = ((0, 0), (0, 0))
    """It counts the zeros above and below, and then to the left and right."""
    dilation: tuple[int, int] = (1, 1)
    groups: int = 1

    @property
    def is_plain(self) -> bool:
        """Tell whether the fast samplers cover it."""
        extras = (self.padding, self.dilation, self.groups)
        return isinstance(self.stride, int) and extras == (((0, 0), (0, 0)), (1, 1), 1)

    @property
    def strides(self) -> tuple[int, int]:
        return (self.stride, self.stride) if isinstance(self.stride, int) else self.stride

    @property
    def padded_sides(self) -> Shape:
        pairs = zip(self.input_shape[1:], self.padding, strict=True)
        return tuple(side + sum(zeros) for side, zeros in pairs)

    @property
    def reach(self) -> Shape:
        """Return the kernel's height and width, including the gaps of any dilation."""
        pairs = zip(self.kernel, self.dilation, strict=True)
        return tuple((size - 1) * gap + 1 for size, gap in pairs)

    @property
    def output_shape(self) -> tuple[int, int, int]:
        """
        >>> Convolution("", True, (1, 28, 28), 16, (5, 5), 2).output_shape
        (16, 12, 12)
        """
        axes = zip(self.padded_sides, self.reach, self.strides, strict=True)
        height, width = ((side - reach) // stride + 1 for side, reach, stride in axes)
        return self.channels, height, width

    @property
    def inputs(self) -> int:
        return math.prod(self.input_shape)

    @property
    def outputs(self) -> int:
        return math.prod(self.output_shape)

    @property
    def weight_shape(self) -> Shape:
        return self.channels, self.input_shape[0] // self.groups, *self.kernel

    @property
    def positions(self) -> int:
        return math.prod(self.output_shape[1:])


Layer = Dense | Convolution


def parameter_names(layers: Sequence[Layer]) -> list[str]:
    return [name for layer in layers for name in layer.names]


def parameter_count(layers: Sequence[Layer]) -> int:
    biases = sum(layer.weight_shape[0] for layer in layers if layer.has_bias)
    return biases + sum(math.prod(layer.weight_shape) for layer in layers)


def multiplications(layers: Sequence[Layer]) -> int:
    """Count the multiplications for one example."""
    return sum(math.prod(layer.weight_shape) * layer.positions for layer in layers)
