"""Logits of any module under drawn weights. It is the prior's module that runs, in evaluation
mode, so nothing that training left in a buffer or a frozen weight can reach a prediction."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from genbounds.core.arrays import Array, chunks
from genbounds.core.errors import NotCovered
from genbounds.methods.pac_bayes.posterior import StochasticModule
from genbounds.networks.calling import ChannelsLast, call
from genbounds.networks.inputs import as_input, usage_of
from genbounds.networks.modules import rows_for, weights_of
from genbounds.networks.network import Network

ROWS_AT_ONCE = 250


class ModuleSampler:
    def __init__(self, network: StochasticModule, x: Array, device: str, batch: int) -> None:
        assert network.architecture is not None
        self._state, self._batch = network.prior_state, batch
        self._module = Network(network.architecture, self._state).module(device).eval()
        self._x = x.reshape(len(x), *network.architecture.input_shape)
        fitting = rows_for(self._module, math.prod(self._x.shape[1:]))
        self._at_once = fitting if usage_of(self._module).trims else ROWS_AT_ONCE
        self._like = {name: self._module.get_parameter(name) for name in network.weights.mean}
        # In float64 a weight is a rounded Gaussian, as the KL assumes of both sides.
        self._mean, variance = (
            torch.cat([self._flat(arrays[name], name) for name in self._like]).to(device)
            for arrays in (network.weights.mean, network.weights.variance)
        )
        self._deviation = variance.sqrt()

    def _flat(self, array: Array, name: str) -> Tensor:
        return torch.tensor(array, dtype=torch.float64).expand(self._like[name].shape).flatten()

    def _named(self, flat: Tensor) -> dict[str, Tensor]:
        parts = flat.split([like.numel() for like in self._like.values()])
        pairs = zip(self._like.items(), parts, strict=True)
        return {name: part.view(like.shape).to(like.dtype) for (name, like), part in pairs}

    def _logits(self, weights: dict[str, Tensor], rows: Array | slice) -> Tensor:
        x = self._x[rows]
        parts = (as_input(self._module, x[part]) for part in chunks(len(x), self._at_once))
        with ChannelsLast():
            return torch.cat([call(self._module, part, weights).logits for part in parts])

    def _draws(self) -> Iterator[dict[str, Tensor]]:
        """Torch's generator seeds one of their own, since a module may seed that as it runs."""
        mean, rng = self._mean, np.random.default_rng(torch.randint(2**32, (4,)).numpy())
        on_device = torch.Generator(mean.device).manual_seed(int(rng.integers(2**63)))
        while True:
            if mean.is_cpu:  # Here NumPy is several times as fast.
                noise = torch.from_numpy(rng.standard_normal(len(mean)))
            else:
                noise = torch.empty_like(mean).normal_(generator=on_device)
            yield self._named(torch.addcmul(mean, self._deviation, noise))

    def per_example(self, order: Array | None = None) -> Tensor:
        """Score the rows in this order, with a new network for each batch."""
        order = np.arange(len(self._x)) if order is None else order
        batches = zip(chunks(len(order), self._batch), self._draws(), strict=False)
        logits = torch.cat([self._logits(weights, order[part]) for part, weights in batches])
        self._check_unchanged()
        return logits

    def whole_network(self) -> Tensor:
        logits = self._logits(next(self._draws()), slice(None))
        self._check_unchanged()
        return logits

    def mean_network(self) -> Tensor:
        return self._logits(self._named(self._mean), slice(None))

    def _check_unchanged(self) -> None:
        for name, now in weights_of(self._module).items():
            if not np.array_equal(now, self._state[name].astype(now.dtype), equal_nan=True):
                raise NotCovered(f"{name} learns from the scored examples. Stop that in eval mode.")
