"""A first dense layer's moments, without the work on the zeros of its inputs."""

from typing import Any

import torch
from torch import Tensor

from genbounds.core.arrays import Array
from genbounds.methods.pac_bayes.stochastic import Tensors
from genbounds.networks.layers import Layer
from genbounds.training.fast.nonzeros import nonzeros, product


def _products(x: Array, first: Tensor, second: Tensor) -> list[Array]:
    """Return x @ first and x² @ second."""
    plain = nonzeros(x)
    squared = plain._replace(values=plain.values**2)
    return [product(plain, first.numpy(force=True)), product(squared, second.numpy(force=True))]


class _Moments(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Array, mean: Tensor, variance: Tensor) -> tuple[Tensor, ...]:
        context.x = x
        return tuple(map(torch.from_numpy, _products(x, mean.T, variance.T)))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, *(torch.from_numpy(found.T) for found in _products(context.x.T, *gradients))


def sparse_moments(
    mean: Tensors, variance: Tensors, layer: Layer, x: Tensor, floor: float
) -> tuple[Tensor, Tensor]:
    """Compute ``dense_moments``, quickly if the weights lie in memory input by input."""
    weights = mean[layer.weight_name], variance[layer.weight_name]
    centre, spread = _Moments.apply(x.numpy(), *weights)  # type: ignore[no-untyped-call]
    if layer.has_bias:
        centre, spread = centre.add_(mean[layer.bias_name]), spread.add_(variance[layer.bias_name])
    return centre, spread.add_(floor).sqrt_()
