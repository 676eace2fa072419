"""Run SGD at batch size 1 on one hidden layer that fits a processor's cache.

It delays the first layer's updates as ``delayed`` does, but over so few examples that a block's
steps stay in registers, and that the corrections cost next to nothing.
"""

import numpy as np

from genbounds.core.arrays import Array, chunks
from genbounds.networks.dense import Affine
from genbounds.training.fast.kernels import BLOCK, single_steps
from genbounds.training.fast.tuned import TunedTrainer, aligned, from_bias_row, with_bias_row
from genbounds.training.fast.vectors import LANES

ROWS_AT_ONCE = 1024 * BLOCK


class SingleTrainer(TunedTrainer):
    def _pack(self, layers: list[Affine]) -> list[Affine]:
        """Pad the last vector with units of zeros. They get no gradient, and so stay zero."""
        first, head = layers
        width = len(first.weight)
        padding = ((0, 0), (0, -width % LANES))
        self._first = aligned(np.pad(with_bias_row(first), padding))
        self._head = aligned(np.pad(head.weight, padding))
        self._head_bias = with_bias_row(head)[-1].copy()
        return [
            from_bias_row(self._first[:, :width], self._bias),
            Affine(self._head[:, :width], self._head_bias if self._bias else None),
        ]

    def run_epoch(self, order: Array, seed: int, rate: float = 1.0) -> None:
        layers, lr = (self._first, self._head, self._head_bias, self._bias), self._recipe.lr * rate
        for part in chunks(len(order), ROWS_AT_ONCE):
            rows = order[part]
            x = np.full((len(rows), len(self._first)), self._bias, np.float32)
            x[:, :-1] = self._x[rows]
            single_steps(*layers, x, self._y[rows], lr, self._loss)
