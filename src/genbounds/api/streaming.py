"""Leave a large Dataset where it is, and read its examples whenever they are needed."""

from collections.abc import Callable
from functools import cache, partial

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


def _scales(x: Array) -> Array:
    """Shrink the features that are far larger than most, which would hide a change in the rest."""
    sizes = np.abs(x.reshape(len(x), -1).astype(np.float32)).max(axis=0)
    usual = np.quantile(sizes[sizes > 0], 0.1, method="lower") if sizes.any() else 1
    return np.asarray(1 / np.maximum(sizes, usual), np.float32)


def _sketches(x: Array, scales: Array) -> Array:
    """Sum each row up in two numbers: a fixed mixture of it, and its norm."""
    rows = np.multiply(x.reshape(len(x), -1), scales, dtype=np.float32)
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
    sketches = partial(_sketches, scales=_scales(x))
    if (back := read(probe[::-1])[0]).shape != x.shape or not _agree(
        sketches(back), sketches(x)[::-1]
    ):
        if (again := read(probe)[0]).shape != x.shape or not _agree(sketches(again), sketches(x)):
            raise NotCovered(AUGMENTED)
        return None

    def checked(rows: Array) -> list[Array]:
        if (parts := read(rows))[0].shape != (len(rows), *x.shape[1:]):
            raise GenboundsError("The examples must be tensors or arrays of one shape.")
        return parts

    known, found, dtype = np.empty((count, 2), np.float32), [], x.dtype
    for rows in chunks(count, rows_in_block(x.shape[1:])):
        inputs, *labels = checked(np.arange(count)[rows])
        if not np.isfinite(inputs).all():
            raise GenboundsError("x must hold finite numbers only.")
        known[rows], dtype = sketches(inputs), np.result_type(dtype, inputs.dtype)
        found.append(labels)
    labels = [*map(np.concatenate, zip(*found, strict=True))]

    def inputs_at(rows: Array) -> Array:
        inputs, *again = checked(rows)
        are_same = (np.array_equal(y[rows], k) for y, k in zip(labels, again, strict=True))
        if not (_agree(sketches(inputs), known[rows]) and all(are_same)):
            raise NotCovered(f"{AUGMENTED} A collate_fn must treat each example alone.")
        return inputs

    return [lazy(inputs_at, (count, *x.shape[1:]), dtype), *labels]
