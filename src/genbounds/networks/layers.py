"""The typed layers of a ReLU chain: each takes the one before, with a ReLU between them.

Signals pass from layer to layer as flat rows, channel by channel.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from genbounds.core.arrays import Array, Shape, Weights


@dataclass(frozen=True)
class _Named:
    prefix: str
    """Of its names in the ``state_dict``, such as ``0.``."""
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
        """Its weight and its bias."""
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
        """How often each weight is used for one example."""
        return 1


@dataclass(frozen=True)
class Convolution(_Named):
    """In two dimensions, with no padding."""

    input_shape: tuple[int, int, int]
    """Channels, height and width."""
    channels: int
    kernel: tuple[int, int]
    stride: int

    @property
    def output_shape(self) -> tuple[int, int, int]:
        """
        >>> Convolution("", True, (1, 28, 28), 16, (5, 5), 2).output_shape
        (16, 12, 12)
        """
        pairs = zip(self.input_shape[1:], self.kernel, strict=True)
        height, width = ((side - size) // self.stride + 1 for side, size in pairs)
        return self.channels, height, width

    @property
    def inputs(self) -> int:
        return math.prod(self.input_shape)

    @property
    def outputs(self) -> int:
        return math.prod(self.output_shape)

    @property
    def weight_shape(self) -> Shape:
        return self.channels, self.input_shape[0], *self.kernel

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
    """For one example."""
    return sum(math.prod(layer.weight_shape) * layer.positions for layer in layers)
