"""Gaussians over weights, and the grid from which the prior's variances come."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from genbounds.core.arrays import Array, Weights
from genbounds.core.errors import GenboundsError

GRID_STEPS = 100
"""This is Dziugaite and Roy's b: grid point j = 1, 2, ... is the variance c·exp(−j/b).
See §3.1 of arXiv:1703.11008."""
GRID_TOP = 0.1
"""This is their c."""
SLACK = 1e-12


@dataclass(frozen=True)
class Gaussian:
    """A distribution over a network's weights."""

    mean: Weights
    """The arrays are named and shaped as in the model's ``state_dict``."""
    variance: Weights
    """Each name has an array of the mean's shape or one scalar."""
    basis: Weights = field(default_factory=dict)
    """For a matrix named here, the variances lie along this one's columns: a draw is
    mean + (√variance · noise) @ basis.T, with a kernel as one row for each output channel. For the
    others, they lie along the weights' own axes."""


def _basis_correction(basis: Array, base: Array, name: str) -> tuple[Array, float]:
    """Return the columns' squared lengths, and 2 ln|det| for each column.

    A stored basis is orthogonal only up to rounding, and these make the KL exact all the same.
    """
    basis = basis.astype(np.float64)
    if base.size != 1 or not np.allclose(basis.T @ basis, np.eye(len(basis)), rtol=0, atol=1e-5):
        raise GenboundsError(f"{name} needs an orthogonal basis, and a prior with one variance.")
    return (basis**2).sum(axis=0), 2 * float(np.linalg.slogdet(basis)[1]) / len(basis)


def kl_divergence(posterior: Gaussian, prior: Gaussian) -> float:
    """Return KL(posterior‖prior) in float64, rounded up."""
    if prior.basis:
        raise GenboundsError("A prior takes no basis.")
    total = rounding = 0.0
    for name, mean in posterior.mean.items():
        variance = np.broadcast_to(posterior.variance[name], mean.shape).astype(np.float64)
        base = prior.variance[name].astype(np.float64)
        if not ((variance > 0).all() and (base > 0).all()):
            raise GenboundsError(f"A variance of {name} is not positive, so the KL is infinite.")
        shift = np.subtract(mean, prior.mean[name], dtype=np.float64) ** 2 / base
        ratio = variance / base
        log_ratio = np.log(ratio)
        if name in posterior.basis:
            lengths, log_volume = _basis_correction(posterior.basis[name], base, name)
            ratio, log_ratio = ratio * lengths.reshape(mean.shape[1:]), log_ratio + log_volume
        total += float((shift + (ratio - 1 - log_ratio)).sum()) / 2
        rounding += float((shift + ratio + 1 + np.abs(log_ratio)).sum()) * SLACK
    if not math.isfinite(total):
        raise GenboundsError("The posterior is not finite. Lower pac_bayes.lr and run again.")
    return total + rounding


def grid_variance(j: int) -> float:
    return GRID_TOP * math.exp(-j / GRID_STEPS)


def grid_nats(indices: Sequence[int]) -> float:
    """Return the union bound's price. Index j takes the share 6/(π²j²) of δ, and these sum to 1."""
    return sum(2 * math.log(j) + math.log(math.pi**2 / 6) for j in indices)


def variance_groups(names: Sequence[str], shared: bool) -> list[list[str]]:
    """Group the arrays that have one prior variance between them."""
    return [list(names)] if shared else [[name] for name in names]


def best_prior(posterior: Gaussian, centre: Weights, shared: bool) -> Gaussian:
    """Round each ideal variance to the neighbour on the grid whose KL and price sum to less."""
    variances: dict[str, Array] = {}
    for group in variance_groups(list(posterior.mean), shared):
        count = sum(posterior.mean[name].size for name in group)
        spread = sum(
            (np.subtract(posterior.mean[name], centre[name], dtype=np.float64) ** 2).sum()
            + posterior.variance[name].sum(dtype=np.float64)
            for name in group
        )
        ideal = GRID_STEPS * math.log(GRID_TOP * count / spread)
        costs = {
            j: (spread / grid_variance(j) + count * math.log(grid_variance(j))) / 2 + grid_nats([j])
            for j in (max(1, math.floor(ideal)), max(1, math.ceil(ideal)))
        }
        variances |= dict.fromkeys(
            group, np.array(grid_variance(min(costs, key=costs.__getitem__)))
        )
    return Gaussian({name: centre[name] for name in posterior.mean}, variances)


def grid_indices(prior: Gaussian, shared: bool) -> list[int]:
    """Read back from the variances, so that a prior off the grid can get no certificate."""
    indices = []
    for group in variance_groups(list(prior.mean), shared):
        values = {float(value) for name in group for value in prior.variance[name].ravel()}
        value = values.pop()
        j = round(GRID_STEPS * math.log(GRID_TOP / value)) if 0 < value < math.inf else 0
        if values or j < 1 or not math.isclose(value, grid_variance(j), rel_tol=1e-14):
            raise GenboundsError(f"The prior variance of {group[0]} is not on the declared grid.")
        indices.append(j)
    return indices
