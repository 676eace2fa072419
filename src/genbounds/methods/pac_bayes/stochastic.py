"""A ReLU network with Gaussian weights, in torch.

Given its input, a dense layer's outputs are independent Gaussians. Sampling those for each example
is therefore the same as drawing a whole new network for each example (Biggs, 2022,
arXiv:2209.05188). A convolution's outputs are not independent, as positions share weights, so there
the kernel itself is drawn.
"""

from collections.abc import Mapping, Sequence

from torch import Tensor
from torch.nn import functional

from genbounds.networks.layers import Convolution, Layer
from genbounds.task.surrogates import noise_like, sampled

Tensors = Mapping[str, Tensor]


def _linear(weights: Tensors, layer: Layer, x: Tensor) -> Tensor:
    return functional.linear(x, weights[layer.weight_name], weights.get(layer.bias_name))


def dense_moments(
    mean: Tensors,
    variance: Tensors,
    layer: Layer,
    x: Tensor,
    floor: float = 0.0,
    along: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the outputs' mean and standard deviation.

    ``along`` is x in the variances' basis, if there is one. ``floor`` is added to the variances,
    so that an input of zeros has a finite gradient.
    """
    along = x if along is None else along
    spread = _linear(variance, layer, along * along)
    return _linear(mean, layer, x), spread.add_(floor).sqrt_()


def _own_kernels(mean: Tensor, variance: Tensor, copies: int, basis: Tensor | None) -> Tensor:
    centre = mean.expand(copies, *mean.shape)
    if basis is None:
        return sampled(centre, variance.sqrt())
    return centre + ((variance.sqrt() * noise_like(centre)).flatten(-3) @ basis.T).view_as(centre)


def _convolved(
    mean: Tensors, variance: Tensors, basis: Tensors, layer: Convolution, x: Tensor
) -> Tensor:
    drawn = {k: _own_kernels(mean[k], variance[k], len(x), basis.get(k)) for k in layer.names}
    kernel, bias = drawn[layer.weight_name], drawn.get(layer.bias_name)
    images = x.reshape(len(x), *layer.input_shape)
    # This is one strided copy, which is several times as fast as functional.unfold.
    (height, width), (down, across) = layer.kernel, layer.strides
    patches = images.unfold(2, height, down).unfold(3, width, across).permute(0, 1, 4, 5, 2, 3)
    maps = kernel.flatten(2) @ patches.reshape(len(x), -1, layer.positions)
    return (maps if bias is None else maps + bias[:, :, None]).flatten(1)


def drawn_logits(
    mean: Tensors, variance: Tensors, basis: Tensors, layers: Sequence[Layer], x: Tensor
) -> Tensor:
    """Give each example the logits of a network of its own."""
    for layer in layers:
        if isinstance(layer, Convolution):
            x = _convolved(mean, variance, basis, layer, x)
        else:
            along = x @ basis[layer.weight_name] if layer.weight_name in basis else None
            x = sampled(*dense_moments(mean, variance, layer, x, along=along))
        x = x if layer is layers[-1] else x.relu_()
    return x
