"""A first convolution and its 2 × 2 max-pooling in one sweep, with one example in each vector lane.

Torch spreads the channels over the lanes, and so leaves most of them idle in a small network.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from genbounds.core.arrays import Array
from genbounds.core.compiling import compiled
from genbounds.training.fast.kernels import aligned_zeros
from genbounds.training.fast.vectors import LANES, add_product, load, spread, store, zeros


@compiled
def _convolve_and_pool(x: Array, kernel: Array, pooled: Array, winners: Array) -> None:
    """Images are groups × channels × height × width × ``LANES``. ``winners`` gets the corner of
    each window that has its maximum, the first one in a tie."""
    _, channels, height, width, _ = x.shape
    corners, below = aligned_zeros(4 * LANES), width * LANES
    for group, unit, i, j in np.ndindex(pooled.shape[:4]):
        a = b = c = d = zeros()
        tap = unit * kernel[0].size
        for channel in range(channels):
            for u in range(kernel.shape[2]):
                at = ((group * channels + channel) * height + 2 * i + u) * below + 2 * j * LANES
                for _ in range(kernel.shape[3]):
                    weight = spread(kernel, tap)
                    a = add_product(a, weight, load(x, at))
                    b = add_product(b, weight, load(x, at + LANES))
                    c = add_product(c, weight, load(x, at + below))
                    d = add_product(d, weight, load(x, at + below + LANES))
                    at, tap = at + LANES, tap + 1
        store(corners, 0, a)
        store(corners, LANES, b)
        store(corners, 2 * LANES, c)
        store(corners, 3 * LANES, d)
        for lane in range(LANES):
            top, winner = corners[lane], 0
            for corner in range(1, 4):
                value = corners[corner * LANES + lane]
                winner = corner if value > top else winner
                top = value if value > top else top
            pooled[group, unit, i, j, lane], winners[group, unit, i, j, lane] = top, winner


@compiled
def _pass_back(x: Array, kernel: Array, winners: Array, gradient: Array, for_kernel: Array) -> None:
    """Adds to ``for_kernel``, which has a lane for each example."""
    _, channels, height, width, _ = x.shape
    corners, below = aligned_zeros(4 * LANES), width * LANES
    for group, unit, i, j in np.ndindex(gradient.shape[:4]):
        for lane in range(LANES):
            value, winner = gradient[group, unit, i, j, lane], winners[group, unit, i, j, lane]
            for corner in range(4):
                corners[corner * LANES + lane] = value if winner == corner else np.float32(0)
        a, b = load(corners, 0), load(corners, LANES)
        c, d = load(corners, 2 * LANES), load(corners, 3 * LANES)
        tap = unit * kernel[0].size
        for channel in range(channels):
            for u in range(kernel.shape[2]):
                at = ((group * channels + channel) * height + 2 * i + u) * below + 2 * j * LANES
                for _ in range(kernel.shape[3]):
                    total = add_product(load(for_kernel, tap * LANES), a, load(x, at))
                    total = add_product(total, b, load(x, at + LANES))
                    total = add_product(total, c, load(x, at + below))
                    total = add_product(total, d, load(x, at + below + LANES))
                    store(for_kernel, tap * LANES, total)
                    at, tap = at + LANES, tap + 1


class _InLanes(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, kernel: Tensor) -> Tensor:
        sides = ((x.shape[axis] - kernel.shape[axis] + 1) // 2 for axis in (2, 3))
        pooled = x.new_empty(len(x), len(kernel), *sides, LANES)
        images, weights = (part.contiguous().numpy(force=True) for part in (x, kernel))
        context.arrays = images, weights
        context.winners = np.empty(pooled.shape, np.int32)
        _convolve_and_pool(images, weights, pooled.numpy(), context.winners)
        return pooled

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        (x, kernel), gradient = context.arrays, gradients[0].contiguous()
        for_kernel = gradient.new_zeros(*kernel.shape, LANES)
        _pass_back(x, kernel, context.winners, gradient.numpy(), for_kernel.numpy())
        return None, for_kernel.sum(-1)


class PooledConvolution(nn.Module):
    """It replaces a plain convolution and the pooling after it, and keeps the parameters.
    Its input gets no gradient."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = convolution.weight, convolution.bias
        self._down, self._across = map(int, convolution.padding)

    def forward(self, x: Tensor) -> Tensor:
        margins = (self._across, self._across, self._down, self._down, 0, 0, 0, -len(x) % LANES)
        grouped = functional.pad(x, margins).unflatten(0, (-1, LANES)).movedim(1, -1)
        pooled: Tensor = _InLanes.apply(grouped, self.weight)  # type: ignore[no-untyped-call]
        pooled = pooled.movedim(-1, 1).flatten(0, 1)[: len(x)]
        return pooled if self.bias is None else pooled + self.bias[:, None, None]
