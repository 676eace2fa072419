"""Logits of any module under drawn weights. It is the prior's module that runs, in evaluation
mode, so nothing that training left in a buffer or a frozen weight can reach a prediction."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from genbounds.core.arrays import Array, Weights, chunks
from genbounds.core.errors import NotCovered
from genbounds.core.lazy import rows_in_block
from genbounds.methods.pac_bayes.posterior import StochasticModule
from genbounds.networks.calling import ChannelsLast
from genbounds.networks.forward import Forward
from genbounds.networks.inputs import usage_of
from genbounds.networks.inspection import stochastic_names
from genbounds.networks.modules import rows_for, weights_of
from genbounds.networks.network import Network

ROWS_AT_ONCE = 250


def pooling_first(module: nn.Module) -> nn.Module:
    """Move each ReLU behind its max-pooling, where it gives the same from far fewer numbers."""
    if type(module) is nn.Sequential:  # Any other might call the parts one by one.
        for first, second in pairwise(range(len(module))):
            pair = module[first], module[second]
            if tuple(map(type, pair)) == (nn.ReLU, nn.MaxPool2d) and not _has_hooks(*pair):
                module[second], module[first] = pair
    return module


def _has_hooks(*parts: nn.Module) -> bool:
    return any(value for part in parts for name, value in vars(part).items() if "hooks" in name)


def prior_forward(
    prior: Network, x: Array, device: str, uses: int, before: Forward | None = None
) -> Forward:
    """Prepare the prior's module for these inputs, and take over what was done ``before``."""
    if before and before.x is x:
        return before
    shaped = x.reshape(len(x), *prior.architecture.input_shape)
    shaped = x if x.shape == shaped.shape else shaped
    if before and before.body:
        return Forward(before.module, shaped, before.body)
    module = pooling_first(prior.module(device).eval())
    return Forward.splitting(module, shaped, stochastic_names(module), uses)


class ModuleSampler:
    def __init__(
        self, network: StochasticModule, x: Array, device: str, batch: int, passes: int = 1
    ) -> None:
        assert network.architecture is not None
        self._state, self._batch = network.prior_state, batch
        prior, before = Network(network.architecture, self._state), network.forwards.get(device)
        self._forward = prior_forward(prior, x, device, (passes - 1) * len(x), before)
        if self._forward.body:
            network.forwards.setdefault(device, self._forward)
        self._module, self._rows = self._forward.module, np.arange(len(x))
        fitting = rows_for(self._module, math.prod(x.shape[1:]))
        most = min(ROWS_AT_ONCE, rows_in_block(x.shape[1:]))
        self._at_once = fitting if usage_of(self._module).trims else most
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

    def _logits(self, weights: dict[str, Tensor], rows: Array) -> Tensor:
        parts = (rows[part] for part in chunks(len(rows), self._at_once))
        with ChannelsLast():
            return torch.cat([self._forward.logits(part, weights) for part in parts])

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
        order = self._rows if order is None else order
        batches = zip(chunks(len(order), self._batch), self._draws(), strict=False)
        logits = torch.cat([self._logits(weights, order[part]) for part, weights in batches])
        self._check_unchanged()
        return logits

    def whole_network(self) -> Tensor:
        logits = self._logits(next(self._draws()), self._rows)
        self._check_unchanged()
        return logits

    @torch.no_grad()
    def under(self, weights: Weights, rows: Array) -> Tensor:
        return self._logits(
            {k: torch.tensor(weights[k]).to(p) for k, p in self._like.items()}, rows
        )

    def mean_network(self) -> Tensor:
        return self._logits(self._named(self._mean), self._rows)

    def _check_unchanged(self) -> None:
        if self._forward.body:  # Only its recorded graph runs, which can change no state.
            return
        for name, now in weights_of(self._module).items():
            if not np.array_equal(now, self._state[name].astype(now.dtype), equal_nan=True):
                raise NotCovered(f"{name} learns from the scored examples. Stop that in eval mode.")
