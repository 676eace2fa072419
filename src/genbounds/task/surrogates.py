"""Losses of Gaussian logits in torch, which a fit can differentiate."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from genbounds.task.units import Units


def noise_like(tensor: Tensor) -> Tensor:
    if tensor.dtype != torch.float64 or not tensor.is_cpu:
        return torch.randn_like(tensor)
    # Here NumPy is several times as fast. Its seed comes from torch, so one seed governs all.
    rng = np.random.default_rng(torch.randint(2**32, (4,)).numpy())
    return torch.from_numpy(rng.standard_normal(tuple(tensor.shape)))


def sampled(centre: Tensor, deviation: Tensor) -> Tensor:
    return torch.addcmul(centre, deviation, noise_like(centre))


def row_weights(units: Units, device: torch.device | str) -> Tensor | None:
    weights = units.fit_weights()
    return None if weights is None else torch.tensor(weights, device=device)


def weighted_mean(losses: Tensor, weights: Tensor | None) -> Tensor:
    """The weights have the mean 1 over all examples, so a batch gives an unbiased estimate."""
    return (losses if weights is None else weights * losses).mean()


def count_errors(logits: Tensor, y: Tensor, weights: Tensor | None = None) -> Tensor:
    """Count without leaving the device, to steer a fit. A tie or a NaN is an error."""
    if logits.shape[1] == 1:
        wrong = ~(logits[:, 0] * (2 * y - 1) > 0)
    else:
        others = logits.scatter(1, y[:, None], -torch.inf).amax(dim=1)
        wrong = ~(logits.gather(1, y[:, None])[:, 0] > others)
    return (wrong if weights is None else weights * wrong).sum()


def probabilities(logits: Tensor) -> Tensor:
    return (functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits).softmax(dim=1)


def _normal_cdf(z: Tensor) -> Tensor:
    # Beyond this the gradient is negligible, and would fill the layers with slow denormals.
    cdf: Tensor = torch.special.ndtr(z.clamp(-6, 6))
    return cdf


def error_probability(
    centre: Tensor, deviation: Tensor, y: Tensor, weights: Tensor | None = None
) -> Tensor:
    """Estimate the 0-1 error smoothly and without bias. For two classes it is exact."""
    sign = 2 * y - 1
    if centre.shape[1] == 1:
        return weighted_mean(_normal_cdf(-sign * centre[:, 0] / deviation[:, 0]), weights)
    if centre.shape[1] == 2:
        difference = (centre[:, 1:] - centre[:, :1], deviation.norm(dim=1, keepdim=True))
        return error_probability(*difference, y, weights)
    true = sampled(centre.gather(1, y[:, None]), deviation.gather(1, y[:, None]))
    right = _normal_cdf((true - centre) / deviation).scatter(1, y[:, None], 1.0).prod(dim=1)
    return 1 - right.mean() if weights is None else weighted_mean(1 - right, weights)


def top_k_probability(
    centre: Tensor, deviation: Tensor, y: Tensor, k: int, weights: Tensor | None = None
) -> Tensor:
    """Estimate the chance that the true class falls below the k-th of the others."""
    others = sampled(centre, deviation).scatter(1, y[:, None], -torch.inf)
    behind = others.topk(k, dim=1).values[:, -1:] - centre.gather(1, y[:, None])
    return weighted_mean(_normal_cdf(behind / deviation.gather(1, y[:, None]))[:, 0], weights)


def log_loss(centre: Tensor, deviation: Tensor, y: Tensor, weights: Tensor | None = None) -> Tensor:
    """Return the negative log-likelihood of sampled logits, in nats."""
    logits = sampled(centre, deviation)
    if logits.shape[1] == 1:
        return weighted_mean(functional.softplus(-(2 * y - 1) * logits[:, 0]), weights)
    if weights is None:
        return functional.cross_entropy(logits, y)
    return weighted_mean(functional.cross_entropy(logits, y, reduction="none"), weights)
