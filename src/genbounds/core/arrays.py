"""The plain types that all packages exchange."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from genbounds.core.errors import GenboundsError

Array = NDArray[Any]
Shape = tuple[int, ...]
Weights = dict[str, Array]
"""The arrays are named and shaped as in the model's torch ``state_dict``."""
Predictor = Callable[[Array], Array]
"""A predictor maps inputs, along the first axis, to one row of outputs each."""
Row = Mapping[str, Any]
"""A row of a table maps the name of each column to its cell."""
Answers = Literal["classes", "targets", "tokens"]
"""A model scores classes, gives numbers that are taken as they are, or predicts each next token."""
NO_TOKEN = -1
"""It pads a row of token ids, and among labels it marks a position that is not scored."""


def as_numbers(x: Array) -> Array:
    """Return the numbers of each input as one row, whatever the input's shape and parts."""
    if x.dtype.names:
        return np.asarray(structured_to_unstructured(x, np.dtype(np.float64)))
    return x.reshape(len(x), math.prod(x.shape[1:]))


@dataclass(frozen=True)
class Examples:
    """Inputs and their labels, along the first axis. They unpack as ``x, y``.

    The inputs keep their dtype. An input with several named parts, such as token ids and a mask,
    is one record of a structured array, so that each part keeps its own dtype and shape.
    """

    x: Array
    y: Array
    """These are class numbers, real targets, or a row of the tokens that follow those of ``x``."""
    groups: Array | None = None
    """With these, which count from 0, the independent draws are the groups and not the rows."""

    def __iter__(self) -> Iterator[Array]:
        return iter((self.x, self.y))

    @property
    def draws(self) -> int:
        """Count the independent draws."""
        return len(self.y if self.groups is None else np.unique(self.groups))

    @property
    def shape(self) -> Shape:
        """The shape of one input."""
        return tuple(self.x.shape[1:])

    @property
    def flat(self) -> Array:
        return as_numbers(self.x)

    def take(self, rows: slice | Array | list[int]) -> "Examples":
        groups = None if self.groups is None else self.groups[rows]
        return Examples(self.x[rows], self.y[rows], groups)

    def rows_of(self, draws: Array) -> Array:
        """Return the rows of these draws, one draw after another."""
        if self.groups is None:
            return draws
        sizes, by_group = np.bincount(self.groups), np.argsort(self.groups, kind="stable")
        shifts = np.cumsum(sizes)[draws] - np.cumsum(sizes[draws])
        return np.asarray(by_group[np.repeat(shifts, sizes[draws]) + np.arange(sizes[draws].sum())])

    def drawn(self, draws: Array) -> "Examples":
        """Take these draws. Groups are numbered anew, in the order in which they are taken."""
        taken = self.take(self.rows_of(draws))
        if self.groups is None:
            return taken
        groups = np.repeat(np.arange(len(draws)), np.bincount(self.groups)[draws])
        return Examples(taken.x, taken.y, groups)

    def first(self, draws: int) -> "Examples":
        return self.take(slice(draws) if self.groups is None else self.groups < draws)

    def after(self, draws: int) -> "Examples":
        if not draws:
            return self
        return self.take(slice(draws, None) if self.groups is None else self.groups >= draws)

    def batches(self, size: int) -> Iterator["Examples"]:
        return map(self.take, chunks(len(self.y), size))


NO_EXAMPLES = Examples(np.empty((0, 0)), np.empty(0, np.int64))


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
