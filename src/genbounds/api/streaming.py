"""Leave a large Dataset where it is, and read its examples whenever they are needed."""

from collections.abc import Callable
from functools import cache

import numpy as np

from genbounds.core.arrays import Array, chunks
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.lazy import fits, lazy, rows_in_block

AUGMENTED = (
    "The dataset gives other inputs each time, so a bound would be about augmented ones. "
    "Pass it with the transform that you test with or, if they are fresh draws, as tensors."
)
PROBE_ROWS, TOLERANCE = 3, 1e-4
Read = Callable[[Array], list[Array]]
"""It gives the inputs and any labels of the examples at these positions."""


@cache
def _mixture(width: int) -> Array:
    return np.cos(np.arange(width), dtype=np.float32)


def _sketches(x: Array) -> Array:
    """Sum each row up in two numbers: a fixed mixture of it, and its norm."""
    rows = x.reshape(len(x), -1).astype(np.float32, copy=False)
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.column_stack([rows @ _mixture(rows.shape[1]), norms])


def _agree(sketches: Array, known: Array) -> bool:
    return bool((np.abs(sketches - known) <= TOLERANCE * known[:, 1:]).all())


def streamed(read: Read, count: int, most: int) -> list[Array] | None:
    """Return lazy inputs and any labels, or None for examples that are better held.

    Those are examples of at most ``most`` numbers in all, inputs with named parts or of several
    lengths, and batches that a ``collate_fn`` reorders. Each later reading of a row is compared
    with its first, so no random transform can slip in.
    """
    probe = np.arange(min(count, PROBE_ROWS))
    x, *labels = read(probe)
    is_plain = x.dtype.kind in "biuf" and x.ndim > 1 and all(y.size == len(x) for y in labels)
    if not is_plain or len(x) != len(probe) or fits((count, *x.shape[1:]), most):
        return None
    if (back := read(probe[::-1])[0]).shape != x.shape or not _agree(
        _sketches(back), _sketches(x)[::-1]
    ):
        if (again := read(probe)[0]).shape != x.shape or not _agree(_sketches(again), _sketches(x)):
            raise NotCovered(AUGMENTED)
        return None

    def checked(rows: Array) -> list[Array]:
        if (parts := read(rows))[0].shape != (len(rows), *x.shape[1:]):
            raise GenboundsError("The examples must be tensors or arrays of one shape.")
        return parts

    known, found = np.empty((count, 2), np.float32), []
    for rows in chunks(count, rows_in_block(x.shape[1:])):
        inputs, *labels = checked(np.arange(count)[rows])
        if not np.isfinite(inputs).all():
            raise GenboundsError("x must hold finite numbers only.")
        known[rows] = _sketches(inputs)
        found.append(labels)

    def inputs_at(rows: Array) -> Array:
        if not _agree(_sketches(inputs := checked(rows)[0]), known[rows]):
            raise NotCovered(f"{AUGMENTED} A collate_fn must treat each example alone.")
        return inputs

    inputs = lazy(inputs_at, (count, *x.shape[1:]), x.dtype)
    return [inputs, *map(np.concatenate, zip(*found, strict=True))]
