"""Run SGD with momentum on a dense network whose inputs are mostly zeros."""

import numpy as np

from genbounds.core.arrays import Array, Weights, chunks
from genbounds.networks.dense import Affine, affine_maps, named_weights
from genbounds.networks.layers import parameter_names
from genbounds.training.fast.kernels import logit_steps, momentum_step
from genbounds.training.fast.nonzeros import nonzeros, product
from genbounds.training.fast.tuned import TunedTrainer, aligned, from_bias_row, with_bias_row


class MomentumTrainer(TunedTrainer):
    """Its state is named as torch names it, so either trainer resumes the other's run."""

    def _pack(self, layers: list[Affine]) -> list[Affine]:
        self._matrices = [aligned(with_bias_row(layer)) for layer in layers]
        return [from_bias_row(matrix, self._bias) for matrix in self._matrices]

    def _state_names(self) -> dict[str, str]:
        return {k: f"{n}.momentum_buffer" for n, k in enumerate(parameter_names(self._layers))}

    def optimizer_state(self) -> Weights:
        maps = [from_bias_row(velocity, self._bias) for velocity in self._velocities]
        return {self._state_names()[k]: v for k, v in named_weights(self._layers, maps).items()}

    def restore(self, weights: Weights, optimizer_state: Weights) -> None:
        super().restore(weights, optimizer_state)
        saved = {
            name: optimizer_state[label] if optimizer_state else np.zeros_like(weights[name])
            for name, label in self._state_names().items()
        }
        self._velocities = [aligned(with_bias_row(k)) for k in affine_maps(self._layers, saved)]

    def _with_ones(self, signal: Array) -> Array:
        longer = np.empty((len(signal), signal.shape[1] + 1), np.float32)
        longer[:, :-1], longer[:, -1] = signal, self._bias
        return longer

    def _gradients(self, rows: Array) -> list[Array]:
        x = self._with_ones(self._x[rows])
        signal, inputs = product(nonzeros(x), self._matrices[0]), []
        for matrix in self._matrices[1:]:
            inputs.append(self._with_ones(np.maximum(signal, 0)))
            signal = inputs[-1] @ matrix
        logit_steps(signal, self._y[rows], self._loss, -1 / len(rows))
        gradients = []
        for matrix, given in zip(self._matrices[:0:-1], inputs[::-1], strict=True):
            gradients.append(given.T @ signal)
            signal = np.dot(signal, matrix[:-1].T) * (given[:, :-1] > 0)
        return [product(nonzeros(x.T), signal), *gradients[::-1]]

    def run_epoch(self, order: Array, seed: int, rate: float = 1.0) -> None:
        lr, momentum = np.float32(self._recipe.lr * rate), np.float32(self._recipe.momentum)
        with np.errstate(all="ignore"):  # The caller reports a network that diverged.
            for part in chunks(len(order), self._recipe.batch_size):
                gradients = self._gradients(order[part])
                for arrays in zip(self._matrices, self._velocities, gradients, strict=True):
                    momentum_step(lr, momentum, *(array.reshape(-1) for array in arrays))
