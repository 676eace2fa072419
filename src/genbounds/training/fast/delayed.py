"""Run SGD on one hidden layer, delaying the first layer's updates over a block of examples.

After steps dⱼxⱼᵀ, the pre-activation of xᵢ is W xᵢ + Σⱼ (xᵢ·xⱼ) dⱼ. So one matrix product starts
a block, the block's Gram matrix corrects each example for the steps before it, and one product
applies them all. In exact arithmetic this is the same SGD.
"""

import numpy as np
from scipy.linalg.blas import sgemm

from genbounds.core.arrays import Array, chunks
from genbounds.networks.dense import Affine
from genbounds.training.fast.kernels import delayed_steps
from genbounds.training.fast.tuned import TunedTrainer, aligned, from_bias_row, with_bias_row

KERNEL_ROWS = 24  # Within so few rows, the kernel corrects faster than a call to BLAS.
SHORTEST_BLOCK, LONGEST_BLOCK = 48, 256
_NO_GRAM = np.zeros((0, 0), np.float32)  # A block of one batch needs no correction.


def _whole_batches(rows: int, batch_size: int) -> int:
    return batch_size * max(1, round(rows / batch_size))


class DelayedTrainer(TunedTrainer):
    def _pack(self, layers: list[Affine]) -> list[Affine]:
        first, head = layers
        self._first = aligned(with_bias_row(first))
        self._head = aligned(head.weight)
        self._head_bias = with_bias_row(head)[-1].copy()
        return [
            from_bias_row(self._first, self._bias),
            Affine(self._head, self._head_bias if self._bias else None),
        ]

    def run_epoch(self, order: Array, seed: int, rate: float = 1.0) -> None:
        inputs, width = self._first.shape
        batch_size = min(self._recipe.batch_size, len(order))
        group = _whole_batches(KERNEL_ROWS, batch_size)
        # Longer blocks make the products efficient, but corrections cost block/inputs of them.
        block = _whole_batches(min(max(inputs // 2, SHORTEST_BLOCK), LONGEST_BLOCK), group)
        x_buffer = np.full((block, inputs), self._bias, np.float32)
        hidden_buffer = aligned(np.zeros((block, width), np.float32))
        # BLAS is column-major: it gets transposed views, and writes into them in place.
        first = self._first.T
        for part in chunks(len(order), block):
            rows = order[part]
            x, hidden, labels = x_buffer[: len(rows)], hidden_buffer[: len(rows)], self._y[rows]
            x[:, :-1] = self._x[rows]
            sgemm(1.0, first, x.T, 0.0, hidden.T, overwrite_c=True)
            gram = sgemm(1.0, x.T, x.T, trans_a=True).T if len(rows) > batch_size else _NO_GRAM
            for now in chunks(len(rows), group):
                if now.start:
                    earlier, overlaps = hidden[: now.start].T, gram[now, : now.start].T
                    sgemm(1.0, earlier, overlaps, 1.0, hidden[now].T, overwrite_c=True)
                delayed_steps(
                    hidden,
                    gram,
                    labels,
                    self._head,
                    self._head_bias,
                    self._bias,
                    now.start,
                    now.stop,
                    batch_size,
                    self._recipe.lr * rate,
                    self._loss,
                )
            sgemm(1.0, hidden.T, x.T, 1.0, first, trans_b=True, overwrite_c=True)
