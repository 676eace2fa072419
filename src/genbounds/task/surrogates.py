"""Losses of Gaussian logits in torch, which a fit can differentiate."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def noise_like(tensor: Tensor) -> Tensor:
    if tensor.dtype != torch.float64 or not tensor.is_cpu:
        return torch.randn_like(tensor)
    # Here NumPy is several times as fast. Its seed comes from torch, so one seed governs all.
    rng = np.random.default_rng(torch.randint(2**32, (4,)).numpy())
    return torch.from_numpy(rng.standard_normal(tuple(tensor.shape)))


def sampled(centre: Tensor, deviation: Tensor) -> Tensor:
    return torch.addcmul(centre, deviation, noise_like(centre))


def count_errors(logits: Tensor, y: Tensor) -> Tensor:
    """Count without leaving the device, to steer a fit. A tie or a NaN is an error."""
    if logits.shape[1] == 1:
        return (~(logits[:, 0] * (2 * y - 1) > 0)).sum()
    others = logits.scatter(1, y[:, None], -torch.inf).amax(dim=1)
    return (~(logits.gather(1, y[:, None])[:, 0] > others)).sum()


def _normal_cdf(z: Tensor) -> Tensor:
    # Beyond this the gradient is negligible, and would fill the layers with slow denormals.
    cdf: Tensor = torch.special.ndtr(z.clamp(-6, 6))
    return cdf


def error_probability(centre: Tensor, deviation: Tensor, y: Tensor) -> Tensor:
    """Estimate the 0-1 error smoothly and without bias. For two classes it is exact."""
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
    """Return the negative log-likelihood of sampled logits, in nats."""
    logits = sampled(centre, deviation)
    if logits.shape[1] == 1:
        return functional.softplus(-(2 * y - 1) * logits[:, 0]).mean()
    return functional.cross_entropy(logits, y)
