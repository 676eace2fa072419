"""Logits of networks drawn from a Gaussian, on fixed inputs.

All is in float64: in float32 the variance of a small input underflows, and the mean network would
be scored.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from genbounds.arrays import Array, Weights, chunks
from genbounds.errors import NotCovered
from genbounds.pacbayes.gaussian import Gaussian
from genbounds.pacbayes.stochastic import (
    Tensors,
    apply_layer,
    dense_moments,
    output_moments,
    sampled,
)

ROWS_AT_ONCE = 1000
KERNEL_NUMBERS_AT_ONCE = 2**20
MOST_KEPT = 2**23  # first-layer moments, which are the same in every pass


class Sampler:
    def __init__(
        self,
        gaussian: Gaussian,
        layers: Sequence[str],
        x: Array,
        device: str = "cpu",
        stride: int = 1,
    ) -> None:
        def on_device(arrays: Weights) -> Tensors:
            return {
                k: torch.tensor(v, dtype=torch.float64, device=device) for k, v in arrays.items()
            }

        self._mean, self._variance = on_device(gaussian.mean), on_device(gaussian.variance)
        self._basis, self._layers, self._stride = on_device(gaussian.basis), layers, stride
        self._first = f"{layers[0]}weight"
        if self._basis and (set(self._basis) != {self._first} or self._mean[self._first].ndim != 2):
            raise NotCovered("only a dense first layer may have a basis")
        self._x = torch.as_tensor(x, dtype=torch.float32, device=device).reshape(len(x), -1)
        kernels = sum(array.size for array in gaussian.mean.values() if array.ndim == 4)
        rows = min(ROWS_AT_ONCE, max(1, KERNEL_NUMBERS_AT_ONCE // max(kernels, 1)))
        self._parts = list(chunks(len(x), rows))
        self._kept: dict[int, tuple[Tensor, Tensor]] = {}

    def per_example(self) -> Tensor:
        """Each row comes from a network of its own."""
        return torch.cat([self._drawn(rows) for rows in self._parts])

    def whole_network(self) -> Tensor:
        """All rows come from one network."""
        network = {}
        for name, mean in self._mean.items():
            noise = self._variance[name].sqrt() * torch.randn_like(mean)
            network[name] = mean + (noise @ self._basis[name].T if name in self._basis else noise)
        return self._logits(network)

    def mean_network(self) -> Tensor:
        return self._logits(self._mean)

    def _logits(self, network: Tensors) -> Tensor:
        parts = []
        for rows in self._parts:
            signal = self._x[rows].double()
            for depth, layer in enumerate(self._layers):
                signal = apply_layer(
                    network, layer, signal.relu_() if depth else signal, self._stride
                )
            parts.append(signal)
        return torch.cat(parts)

    def _drawn(self, rows: slice) -> Tensor:
        if self._mean[self._first].ndim == 4:
            signal, rest = self._x[rows].double(), self._layers
        else:
            signal, rest = sampled(*self._first_moments(rows)), self._layers[1:]
            if not rest:
                return signal
            signal.relu_()
        return sampled(
            *output_moments(self._mean, self._variance, rest, signal, stride=self._stride)
        )

    def _first_moments(self, rows: slice) -> tuple[Tensor, Tensor]:
        if rows.start in self._kept:
            return self._kept[rows.start]
        x = self._x[rows].double()
        along = x @ self._basis[self._first] if self._basis else None
        moments = dense_moments(self._mean, self._variance, self._layers[0], x, along=along)
        if rows.stop * len(self._mean[self._first]) <= MOST_KEPT:
            self._kept[rows.start] = moments
        return moments
