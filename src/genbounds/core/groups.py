"""Groups of rows that may depend on each other, such as the visits of one patient."""

from collections.abc import Hashable, Iterable

import numpy as np

from genbounds.core.arrays import Array


def numbered(ids: Iterable[Hashable]) -> Array:
    """Number the groups from 0, in the order in which they first occur.

    >>> numbered(["b", "a", "b"]).tolist()
    [0, 1, 0]
    """
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(one, len(numbers)) for one in ids], np.int64)
