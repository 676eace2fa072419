"""The geometry of a convolution with no padding, on square maps."""

import math


def output_side(side: int, kernel: int, stride: int) -> int:
    """
    >>> output_side(28, 5, 2)
    12
    """
    return (side - kernel) // stride + 1


def input_side(numbers: int, channels: int) -> int:
    """Signals pass between layers as flat rows, channel by channel."""
    return math.isqrt(numbers // channels)
