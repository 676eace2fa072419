"""A ReLU network with Gaussian weights, in torch.

Given its input, a dense layer's outputs are independent Gaussians. Sampling those for each example
is therefore the same as drawing a whole new network for each example. A convolution's outputs are
not independent, as positions share weights, so there the kernel itself is drawn.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from genbounds.models.convolution import input_side

Tensors = Mapping[str, Tensor]


def _as_maps(x: Tensor, kernel: Tensor) -> Tensor:
    side = input_side(x.shape[1], kernel.shape[1])
    return x.reshape(len(x), -1, side, side)


def apply_layer(weights: Tensors, layer: str, x: Tensor, stride: int = 1) -> Tensor:
    """Rows in, rows out."""
    weight, bias = weights[f"{layer}weight"], weights.get(f"{layer}bias")
    if weight.ndim == 2:
        return functional.linear(x, weight, bias)
    return functional.conv2d(_as_maps(x, weight), weight, bias, stride).flatten(1)


def dense_moments(
    mean: Tensors,
    variance: Tensors,
    layer: str,
    x: Tensor,
    floor: float = 0.0,
    along: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The outputs' mean and standard deviation. ``along`` is x in the variances' basis, if any."""
    along = x if along is None else along
    spread = apply_layer(variance, layer, along * along)
    return apply_layer(mean, layer, x), spread.add_(floor).sqrt_()


def _convolved(
    mean: Tensors, variance: Tensors, layer: str, x: Tensor, stride: int, own_kernels: bool
) -> Tensor:
    copies = (len(x),) if own_kernels else ()
    weight, bias = f"{layer}weight", f"{layer}bias"
    drawn = {
        name: sampled(mean[name].expand(*copies, *mean[name].shape), variance[name].sqrt())
        for name in (weight, bias)
        if name in mean
    }
    if not own_kernels:
        return apply_layer(drawn, layer, x, stride)
    patches = functional.unfold(_as_maps(x, mean[weight]), mean[weight].shape[-1], stride=stride)
    maps = drawn[weight].flatten(2) @ patches
    return (maps + drawn[bias][:, :, None] if bias in drawn else maps).flatten(1)


def output_moments(
    mean: Tensors,
    variance: Tensors,
    layers: Sequence[str],
    x: Tensor,
    floor: float = 0.0,
    stride: int = 1,
    own_kernels: bool = True,
) -> tuple[Tensor, Tensor]:
    """The logits' mean and standard deviation, given one draw of the hidden layers an example.

    ``floor`` is added to variances, so that an input of zeros has a finite gradient. Without
    ``own_kernels`` the examples share one draw of each convolution: that is quick and unbiased,
    but they are then no independent draws.
    """
    for layer in layers[:-1]:
        if mean[f"{layer}weight"].ndim == 4:
            x = _convolved(mean, variance, layer, x, stride, own_kernels).relu()
        else:
            x = sampled(*dense_moments(mean, variance, layer, x, floor)).relu_()
    return dense_moments(mean, variance, layers[-1], x, floor)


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
