"""The compiled CPU trainers for dense networks share this base class and its memory layouts."""

from abc import ABC, abstractmethod

import numpy as np

from genbounds.core.arrays import Array, Examples, Weights
from genbounds.networks.dense import Affine, affine_maps, forward, named_weights
from genbounds.networks.network import Network
from genbounds.training.fast.kernels import LINE, LOSS_CODES
from genbounds.training.recipe import Recipe


def aligned(array: Array) -> Array:
    """Return a float32 copy that starts on a cache line."""
    spare = np.empty(array.size + LINE, np.float32)
    skip = -spare.ctypes.data // 4 % LINE
    copy = spare[skip : skip + array.size].reshape(array.shape)
    copy[:] = array
    return copy


def with_bias_row(layer: Affine) -> Array:
    """Return the weights as inputs × outputs in float32, with the bias (or zeros) as a last row."""
    outputs, inputs = layer.weight.shape
    matrix = np.zeros((inputs + 1, outputs), np.float32)
    matrix[:inputs] = layer.weight.T
    if layer.bias is not None:
        matrix[inputs] = layer.bias
    return matrix


def from_bias_row(matrix: Array, bias: bool) -> Affine:
    """Undo ``with_bias_row``, returning views."""
    return Affine(matrix[:-1].T, matrix[-1] if bias else None)


class TunedTrainer(ABC):
    on_host = True

    def __init__(self, network: Network, sample: Examples, recipe: Recipe) -> None:
        self._x = sample.flat
        self._y = np.ascontiguousarray(sample.y, np.int64)
        self._recipe = recipe
        self._loss = LOSS_CODES[recipe.loss]
        self._layers = network.architecture.layers()
        self._bias = self._layers[0].has_bias
        self.restore(network.weights, {})

    @abstractmethod
    def _pack(self, layers: list[Affine]) -> list[Affine]:
        """Copy the layers into the trainer's own layout, and return views of that."""

    @abstractmethod
    def run_epoch(self, order: Array, seed: int, rate: float = 1.0) -> None: ...

    def logits(self, rows: slice) -> Array:
        return forward(self._maps, np.asarray(self._x[rows], np.float32))

    def weights(self) -> Weights:
        return named_weights(self._layers, self._maps)

    def optimizer_state(self) -> Weights:
        return {}

    def restore(self, weights: Weights, optimizer_state: Weights) -> None:
        self._maps = self._pack(affine_maps(self._layers, weights))
