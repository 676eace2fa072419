"""Multiply by a first layer while skipping the inputs' zeros, which are four fifths of MNIST."""

from typing import NamedTuple

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.compiling import compiled
from genbounds.training.fast.kernels import aligned_zeros
from genbounds.training.fast.vectors import LANES, add_product, load, spread, store, zeros

STRIP = 2 * LANES


class NonZeros(NamedTuple):
    """This is a matrix in compressed sparse rows: row r runs from starts[r] to starts[r + 1]."""

    starts: Array
    columns: Array
    values: Array


@compiled
def nonzeros(x: Array) -> NonZeros:
    starts, size = np.zeros(len(x) + 1, np.uint64), np.uint64(0)
    columns, values = np.empty(x.size, np.int32), np.empty(x.size, np.float32)
    for row in range(len(x)):
        for column in range(x.shape[1]):
            columns[size], values[size] = column, x[row, column]
            size += np.uint64(x[row, column] != 0)
        starts[row + 1] = size
    return NonZeros(starts, columns[:size], values[:size])


@compiled
def _multiply(x: NonZeros, dense: Array, out: Array) -> None:
    """Multiply by strips of columns, which stay in the cache. The last two strips may overlap."""
    width, panel = dense.shape[1], aligned_zeros(len(dense) * STRIP)
    for start in range(0, width, STRIP):
        left = min(start, width - STRIP)
        for i in range(len(dense)):
            store(panel, i * STRIP, load(dense, i * width + left))
            store(panel, i * STRIP + LANES, load(dense, i * width + left + LANES))
        for row in range(len(out)):
            first = second = zeros()
            for n in range(x.starts[row], x.starts[row + 1]):
                value, at = spread(x.values, n), x.columns[n] * STRIP
                first = add_product(first, value, load(panel, at))
                second = add_product(second, value, load(panel, at + LANES))
            store(out, row * width + left, first)
            store(out, row * width + left + LANES, second)


def product(x: NonZeros, dense: Array) -> Array:
    """Return x @ dense in float32."""
    if dense.shape[1] < STRIP:
        raise ValueError(f"The kernel takes at least {STRIP} columns.")
    out = np.empty((len(x.starts) - 1, dense.shape[1]), np.float32)
    _multiply(x, np.ascontiguousarray(dense, np.float32), out)
    return out
