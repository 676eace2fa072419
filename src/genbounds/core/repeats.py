"""Inputs that occur more than once, which independent draws of real numbers never do."""

import hashlib

import numpy as np

from genbounds.core.arrays import Array


def _fingerprints(x: Array) -> list[bytes]:
    # Adding zero turns −0 into 0.
    return [hashlib.sha1((row.astype(np.float32) + 0).tobytes()).digest() for row in x]


def count_repeats(x: Array) -> int:
    """The rows that equal an earlier one."""
    return len(x) - len(set(_fingerprints(x)))


def count_shared(x: Array, others: Array) -> int:
    """The rows of ``x`` that are among the others too."""
    known = set(_fingerprints(others))
    return sum(row in known for row in _fingerprints(x))
