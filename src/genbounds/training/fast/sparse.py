"""Run SGD at batch size 1 on a network of any depth, skipping the weights of inactive units."""

import numpy as np

from genbounds.core.arrays import Array, chunks
from genbounds.networks.dense import Affine
from genbounds.training.fast.kernels import sparse_steps
from genbounds.training.fast.tuned import TunedTrainer, aligned, from_bias_row, with_bias_row

ROWS_AT_ONCE = 256


class SparseTrainer(TunedTrainer):
    def _pack(self, layers: list[Affine]) -> list[Affine]:
        matrices = [with_bias_row(layer) for layer in layers]
        self._widths = np.array([len(matrices[0]) - 1, *(len(layer.weight) for layer in layers)])
        self._flat = aligned(np.concatenate([matrix.ravel() for matrix in matrices]))
        views = np.split(
            self._flat, np.cumsum([matrix.size for matrix in matrices[:-1]], dtype=int)
        )
        return [
            from_bias_row(view.reshape(matrix.shape), self._bias)
            for view, matrix in zip(views, matrices, strict=True)
        ]

    def run_epoch(self, order: Array, seed: int, rate: float = 1.0) -> None:
        lr = self._recipe.lr * rate
        for part in chunks(len(order), ROWS_AT_ONCE):
            x, y = np.ascontiguousarray(self._x[order[part]], np.float32), self._y[order[part]]
            sparse_steps(self._flat, self._widths, self._bias, x, y, lr, self._loss)
