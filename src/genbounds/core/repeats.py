"""Inputs that occur more than once. They may be separate draws of discrete data, or copies."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from genbounds.core.arrays import Array, chunks
from genbounds.core.lazy import is_lazy, one_pass, rows_in_block
from genbounds.core.streams import stream

KEPT_FEATURES, KEPT_BLOCKS = 128, 4
Repeats = Literal["draws", "copies"]
"""The user says that equal inputs are one or the other."""
COPIES_IN_GROUPS = (
    "With groups, dropping copies would change the groups. Give copies one and the same group, "
    "where they do no harm, and leave repeats out."
)


def row_digests(*parts: Array) -> Iterator[bytes]:
    """Floats are compared as a network gets them, and adding zero turns −0 into 0."""
    are_wide = all(part.dtype.kind in "iu" and part.dtype.itemsize > 2 for part in parts)
    rows = (row.astype(np.int64 if are_wide else np.float32) + 0 for part in parts for row in part)
    return (hashlib.sha1(row.tobytes()).digest() for row in rows)


def first_occurrences(*parts: Array) -> Array:
    """Return for each row of the parts in turn the position of the first row that equals it."""
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(key, k) for k, key in enumerate(row_digests(*parts))], int)


class Compact(NamedTuple):
    """This is what the checks of premises need of some inputs."""

    inputs: Array
    exact: Array
    """Two of these rows are equal only if the inputs are."""
    features: Array
    """These are the inputs, or some of their features."""
    moments: Array
    """Each feature has its sum in the first row, and the sum of its squares in the second."""


def _moments(x: Array) -> Array:
    if x.dtype.kind != "f":
        return np.zeros((2, 1))
    rows = x.reshape(len(x), math.prod(x.shape[1:]))
    return np.stack([rows.sum(axis=0, dtype=float), np.einsum("ij,ij->j", rows, rows, dtype=float)])


def _kept_features(parts: Sequence[Array]) -> Array:
    """Take as many as a few blocks hold, and first those that are seldom zero. They serve only to
    compare the parts."""
    first, rows = parts[0][: rows_in_block(parts[0].shape[1:])], sum(map(len, parts))
    count = max(KEPT_FEATURES, KEPT_BLOCKS * one_pass() // rows) if parts[1:] else 0
    order = stream(0, "features").permutation(first.shape[1])
    densest = np.argsort(-np.count_nonzero(first, axis=0)[order], kind="stable")
    return np.sort(order[densest[:count]])


def compact(*parts: Array) -> list[Compact]:
    """Keep arrays as they are. If any is lazy, read each once, for hashes and some features."""
    if not any(map(is_lazy, parts)):
        return [Compact(part, part, part, _moments(part)) for part in parts]
    found, likes, columns = [], [part[:0] for part in parts], _kept_features(parts)
    for part, like in zip(parts, likes, strict=True):
        hashes, features = bytearray(), np.empty((len(part), len(columns)), part.dtype)
        moments = _moments(like)
        for rows in chunks(len(part), rows_in_block(part.shape[1:])):
            hashes += b"".join(row_digests(block := part[rows], *likes))
            features[rows] = block[:, columns]
            moments += _moments(block)
        exact = np.frombuffer(hashes, np.int32).reshape(len(part), -1)
        found.append(Compact(part, exact, features, moments))
    return found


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
