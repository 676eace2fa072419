"""Numbers that a network cannot tell apart, as it gets them in float32."""

import numpy as np

from genbounds.core.arrays import Array

EXACT = 2**24  # Up to here, float32 holds every whole number.
NARROW = 1e-3


def is_too_fine(values: Array) -> bool:
    """Tell whether at least half of the different values merge, as close time stamps do.

    >>> is_too_fine(1.7e9 + 7 * np.arange(100)), is_too_fine(1.7e9 + 3600 * np.arange(100))
    (True, False)
    """
    if values.itemsize < 4 or values.dtype == np.float32 or not values.size:
        return False
    low, high = float(values.min()), float(values.max())
    if (size := max(-low, high)) < EXACT and high - low > NARROW * size:
        return False
    distinct = np.unique(values)
    # Differences in the last digits come from arithmetic, and are meant to be none.
    count = 1 + int((np.diff(distinct.astype(float)) > 1e-14 * size).sum())
    with np.errstate(over="ignore"):
        return 2 * len(np.unique(distinct.astype(np.float32))) <= count
