"""The plain types that all packages exchange."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from genbounds.core.errors import GenboundsError

Array = NDArray[Any]
Shape = tuple[int, ...]
Weights = dict[str, Array]
"""Arrays named and shaped as in the model's torch ``state_dict``."""
Predictor = Callable[[Array], Array]
"""Inputs, along the first axis, to logits, one row an input."""
Row = Mapping[str, Any]
"""A row of a table. Each table has a ``TypedDict`` that names its columns."""


class Examples(NamedTuple):
    """Inputs along the first axis, each in its own shape, and their classes 0, 1, ..."""

    x: Array
    y: Array

    @property
    def shape(self) -> Shape:
        """Of one input."""
        return tuple(self.x.shape[1:])

    @property
    def flat(self) -> Array:
        """The inputs, one a row."""
        return self.x.reshape(len(self.x), math.prod(self.shape))

    def take(self, rows: slice | Array | list[int]) -> "Examples":
        return Examples(self.x[rows], self.y[rows])


def image_shape(shape: Shape) -> tuple[int, int, int]:
    """Channels, height and width of an input of this shape. Flat rows hold square grey images.

    >>> image_shape((784,)), image_shape((28, 28, 1)), image_shape((3, 32, 24))
    ((1, 28, 28), (1, 28, 28), (3, 32, 24))
    """
    sides, numbers = [side for side in shape if side > 1], math.prod(shape)
    match sides:
        case [channels, height, width]:
            return channels, height, width
        case [height, width]:
            return 1, height, width
        case [_] if math.isqrt(numbers) ** 2 == numbers:
            return 1, math.isqrt(numbers), math.isqrt(numbers)
    raise GenboundsError(
        f"it takes images, and the {' × '.join(map(str, shape))} numbers of an example make no "
        "square one. Give data.shape, as in [3, 32, 32], or use a plain mlp."
    )


def chunks(count: int, size: int) -> Iterator[slice]:
    """Cover ``range(count)`` in order; the last slice may be short."""
    for start in range(0, count, size):
        yield slice(start, min(start + size, count))
