"""Inputs that stay bytes, and become floats only in the parts that are asked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from genbounds.core.arrays import Array, Shape


@dataclass(frozen=True)
class ByteRows:
    """These stand in for a float32 array at a quarter of its size. NumPy converts them."""

    stored: Array
    divisor: float
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> Shape:
        return tuple(self.stored.shape)

    def __len__(self) -> int:
        return len(self.stored)

    def reshape(self, *shape: int) -> "ByteRows":
        return ByteRows(self.stored.reshape(*shape), self.divisor)

    def __getitem__(self, rows: Any) -> Array:
        return np.asarray(np.divide(self.stored[rows], self.divisor, dtype=np.float32))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)
