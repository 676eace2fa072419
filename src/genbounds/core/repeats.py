"""Inputs that occur more than once. They may be separate draws of discrete data, or copies."""

import hashlib
from typing import Literal

import numpy as np

from genbounds.core.arrays import Array

Repeats = Literal["draws", "copies"]
"""The user says that equal inputs are one or the other."""
COPIES_IN_GROUPS = (
    "With groups, dropping copies would change the groups. Give copies one and the same group, "
    "where they do no harm, and leave repeats out."
)


def first_occurrences(*parts: Array) -> Array:
    """Return for each row of the parts in turn the position of the first row that equals it."""
    first: dict[bytes, int] = {}
    # Floats are compared as a network gets them, and adding zero turns −0 into 0.
    dtype = (
        np.int64
        if all(part.dtype.kind in "iu" and part.itemsize > 2 for part in parts)
        else np.float32
    )
    rows = (row.astype(dtype) + 0 for part in parts for row in part)
    digests = (hashlib.sha1(row.tobytes()).digest() for row in rows)
    return np.array([first.setdefault(key, place) for place, key in enumerate(digests)], int)


def is_repeated(*parts: Array, groups: Array | None = None) -> Array:
    """Say for each row of the parts in turn whether any other row equals it.

    ``groups`` are those of the first part. Equal rows within one group are no repeats.
    """
    first = first_occurrences(*parts)
    if groups is None:
        return np.asarray(np.bincount(first)[first] > 1)
    owners = np.concatenate([groups, -1 - np.arange(len(first) - len(groups))])
    return np.isin(first, first[owners != owners[first]])


def is_new(x: Array, *earlier: Array) -> Array:
    """Say for each row of ``x`` whether it differs from all before it, the earlier parts too."""
    first = first_occurrences(*earlier, x)
    return np.asarray(first == np.arange(len(first)))[len(first) - len(x) :]


def count_shared(x: Array, others: Array) -> int:
    """Count the rows of ``x`` that are among the others too."""
    return int((first_occurrences(others, x)[len(others) :] < len(others)).sum())
