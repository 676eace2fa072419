"""A ReLU network with Gaussian weights, in torch.

Given its input, a dense layer's outputs are independent Gaussians. Sampling those for each example
is therefore the same as drawing a whole new network for each example (Biggs, 2022,
arXiv:2209.05188). A convolution's outputs are not independent, as positions share weights, so there
the kernel itself is drawn.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from genbounds.core.arrays import Shape
from genbounds.networks.layers import Convolution, Layer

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
    """The outputs' mean and standard deviation. ``along`` is x in the variances' basis, if any."""
    along = x if along is None else along
    spread = _linear(variance, layer, along * along)
    return _linear(mean, layer, x), spread.add_(floor).sqrt_()


def _drawn(mean: Tensor, variance: Tensor, copies: Shape, basis: Tensor | None) -> Tensor:
    centre = mean.expand(*copies, *mean.shape)
    if basis is None:
        return sampled(centre, variance.sqrt())
    return centre + ((variance.sqrt() * _noise_like(centre)).flatten(-3) @ basis.T).view_as(centre)


def _convolved(
    mean: Tensors,
    variance: Tensors,
    basis: Tensors,
    layer: Convolution,
    x: Tensor,
    own_kernels: bool,
) -> Tensor:
    copies = (len(x),) if own_kernels else ()
    drawn = {k: _drawn(mean[k], variance[k], copies, basis.get(k)) for k in layer.names}
    kernel, bias = drawn[layer.weight_name], drawn.get(layer.bias_name)
    images = x.reshape(len(x), *layer.input_shape)
    if not own_kernels:
        return functional.conv2d(images, kernel, bias, layer.stride).flatten(1)
    # One strided copy, which is several times as fast as functional.unfold.
    (height, width), (down, across) = layer.kernel, layer.strides
    patches = images.unfold(2, height, down).unfold(3, width, across).permute(0, 1, 4, 5, 2, 3)
    maps = kernel.flatten(2) @ patches.reshape(len(x), -1, layer.positions)
    return (maps if bias is None else maps + bias[:, :, None]).flatten(1)


def output_moments(
    mean: Tensors,
    variance: Tensors,
    layers: Sequence[Layer],
    x: Tensor,
    floor: float = 0.0,
    own_kernels: bool = True,
    basis: Tensors | None = None,
) -> tuple[Tensor, Tensor]:
    """The logits' mean and standard deviation, given one draw of the hidden layers an example.

    ``floor`` is added to variances, so that an input of zeros has a finite gradient. Without
    ``own_kernels`` the examples share one draw of each convolution: that is quick and unbiased,
    but they are then no independent draws.
    """
    bases = basis or {}

    def moments(layer: Layer, x: Tensor) -> tuple[Tensor, Tensor]:
        along = x @ bases[layer.weight_name] if layer.weight_name in bases else None
        return dense_moments(mean, variance, layer, x, floor, along)

    for layer in layers[:-1]:
        if isinstance(layer, Convolution):
            x = _convolved(mean, variance, bases, layer, x, own_kernels).relu()
        else:
            x = sampled(*moments(layer, x)).relu_()
    return moments(layers[-1], x)


def _noise_like(tensor: Tensor) -> Tensor:
    if tensor.dtype != torch.float64 or not tensor.is_cpu:
        return torch.randn_like(tensor)
    # Here NumPy is several times as fast. Its seed comes from torch, so one seed governs all.
    rng = np.random.default_rng(torch.randint(2**32, (4,)).numpy())
    return torch.from_numpy(rng.standard_normal(tuple(tensor.shape)))


def sampled(centre: Tensor, deviation: Tensor) -> Tensor:
    return torch.addcmul(centre, deviation, _noise_like(centre))


def count_errors(logits: Tensor, y: Tensor) -> Tensor:
    """A tie or a NaN is an error."""
    if logits.shape[1] == 1:
        return (~(logits[:, 0] * (2 * y - 1) > 0)).sum()
    others = logits.scatter(1, y[:, None], -torch.inf).amax(dim=1)
    return (~(logits.gather(1, y[:, None])[:, 0] > others)).sum()


def _normal_cdf(z: Tensor) -> Tensor:
    # Beyond this the gradient is negligible, and would fill the layers with slow denormals.
    cdf: Tensor = torch.special.ndtr(z.clamp(-6, 6))
    return cdf


def error_probability(centre: Tensor, deviation: Tensor, y: Tensor) -> Tensor:
    """A smooth, unbiased estimate of the 0-1 error; exact in the last layer for two classes."""
    sign = 2 * y - 1
    if centre.shape[1] == 1:
        return _normal_cdf(-sign * centre[:, 0] / deviation[:, 0]).mean()
    if centre.shape[1] == 2:
        difference = (centre[:, 1:] - centre[:, :1], deviation.norm(dim=1, keepdim=True))
        return error_probability(*difference, y)
    true = sampled(centre.gather(1, y[:, None]), deviation.gather(1, y[:, None]))
    beaten = _normal_cdf((true - centre) / deviation)
    return 1 - beaten.scatter(1, y[:, None], 1.0).prod(dim=1).mean()


def log_loss(centre: Tensor, deviation: Tensor, y: Tensor) -> Tensor:
    """The negative log-likelihood of sampled logits, in nats."""
    logits = sampled(centre, deviation)
    if logits.shape[1] == 1:
        return functional.softplus(-(2 * y - 1) * logits[:, 0]).mean()
    return functional.cross_entropy(logits, y)
