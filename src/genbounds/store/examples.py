"""Examples back from the files of the stages ``dataset`` and ``sample``."""

from collections.abc import Callable

import numpy as np

from genbounds.arrays import Array, Examples
from genbounds.store.hdf5 import Stored


def _scaled(dataset: Stored, x: Array) -> Array:
    divisor = dataset.attribute("divisor")
    return x if divisor == 1 else np.divide(x, divisor, dtype=np.float32)


def load_part(dataset: Stored, part: str) -> Examples:
    return Examples(_scaled(dataset, dataset.array(f"{part}/x")), dataset.array(f"{part}/y"))


def load_test_set(dataset: Stored) -> Examples:
    return load_part(dataset, "test")


def load_sample(inputs: Callable[[str], Stored], name: str = "sample") -> Examples:
    """A sample of indices also needs the input ``dataset``."""
    sample = inputs(name)
    if "indices" not in sample:
        return Examples(sample.array("x"), sample.array("y"))
    dataset, rows = inputs("dataset"), sample.array("indices")
    return Examples(
        _scaled(dataset, dataset.array("train/x")[rows]), dataset.array("train/y")[rows]
    )
