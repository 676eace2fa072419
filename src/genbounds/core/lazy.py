"""Inputs that are too many to hold, and are read or computed a block at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from genbounds.core.arrays import Array, Shape, chunks
from genbounds.core.errors import GenboundsError

BLOCK = 2**22
"""So many numbers are read at once."""
MAX_NUMBERS = 500_000_000
"""Work that passes over its inputs many times holds them, up to so many numbers."""
MAX_STREAMED = 2**39


def rows_in_block(shape: Shape) -> int:
    """Give a power of two, so that blocks do not cut the smaller batches that work is done in."""
    return 1 << max(1, (BLOCK // max(1, math.prod(shape))).bit_length() - 1)


@dataclass(frozen=True)
class LazyRows:
    """It stands in for an array. Up to a block of rows comes as an array, and more stay lazy."""

    read: Callable[[Array], Array]
    """It gives the rows at these positions, in any shape that has their numbers."""
    positions: Array
    row_shape: Shape
    dtype: np.dtype[Any]

    @property
    def shape(self) -> Shape:
        return len(self), *self.row_shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return len(self.positions)

    def reshape(self, *shape: int) -> "LazyRows":
        """Only the shape of a row may change."""
        assert shape[0] in (-1, len(self))
        return replace(self, row_shape=np.empty(self.row_shape, bool).reshape(shape[1:]).shape)

    def __getitem__(self, rows: Any) -> Array:
        positions = self.positions[rows]
        if not np.ndim(positions):
            return np.asarray(self._rows(np.array([positions]))[0])
        if len(positions) > rows_in_block(self.row_shape):
            return cast(Array, replace(self, positions=positions))
        return self._rows(positions)

    def _rows(self, positions: Array) -> Array:
        found = self.read(positions) if len(positions) else ()
        return np.asarray(found, self.dtype).reshape(len(positions), *self.row_shape)

    def __iter__(self) -> Iterator[Array]:
        return (row for block in blocks(cast(Array, self)) for row in block)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if not fits(self.shape):
            raise GenboundsError(
                f"This needs all {len(self):,} examples in memory, and they have over "
                f"{MAX_NUMBERS:,} numbers. Use fewer, or a front end."
            )
        whole = np.empty(self.shape, dtype or self.dtype)
        for rows in chunks(len(self), rows_in_block(self.row_shape)):
            whole[rows] = self[rows]
        return whole


def lazy(read: Callable[[Array], Array], shape: Shape, dtype: Any) -> Array:
    return cast(Array, LazyRows(read, np.arange(shape[0]), tuple(shape[1:]), np.dtype(dtype)))


def is_lazy(x: object) -> bool:
    return isinstance(x, LazyRows)


def fits(shape: Shape, most: int | None = None) -> bool:
    """Tell whether an array has at most so many numbers, by default all that memory holds."""
    return math.prod(shape) <= (MAX_NUMBERS if most is None else most)


def held(x: Array) -> Array:
    """Read lazy rows into memory, if they fit."""
    return np.asarray(x) if is_lazy(x) and fits(x.shape) else x


def one_pass() -> int:
    """Work that passes over its inputs once holds at most so many of their numbers."""
    return BLOCK


def blocks(x: Array) -> Iterator[Array]:
    return (x[rows] for rows in chunks(len(x), rows_in_block(x.shape[1:])))


def mapped(x: Array, change: Callable[[Array], Array]) -> Array:
    """Apply a function that treats each row alone: to an array now, and to lazy rows when read."""
    if not is_lazy(x):
        return change(x)
    first = change(x[:1])
    return lazy(lambda rows: change(x[rows]), (len(x), *first.shape[1:]), first.dtype)


def joined(parts: Sequence[Array]) -> Array:
    """Put the parts one after another. The result is lazy if any is."""
    if not any(map(is_lazy, parts)):
        return np.concatenate(parts)
    ends, shape = np.cumsum([len(part) for part in parts]), parts[0].shape[1:]
    dtype = np.result_type(*(part.dtype for part in parts))

    def read(rows: Array) -> Array:
        found, owners = np.empty((len(rows), *shape), dtype), np.searchsorted(ends, rows, "right")
        for owner, part in enumerate(parts):
            found[owners == owner] = part[rows[owners == owner] - ends[owner] + len(part)]
        return found

    return lazy(read, (ends[-1], *shape), dtype)


def sorted_reading(array: Any, rows: Array) -> Array:
    """Read rows of an HDF5 array, which takes positions only once and in rising order."""
    distinct, places = np.unique(rows, return_inverse=True)
    runs = np.split(distinct, np.flatnonzero(np.diff(distinct) > 1) + 1)
    return np.asarray(np.concatenate([array[run[0] : run[-1] + 1] for run in runs])[places])
