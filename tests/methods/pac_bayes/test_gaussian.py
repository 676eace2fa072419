import math

import numpy as np
import pytest
import torch
from library_support import COVARIANCE, ROTATED, ROTATION, gaussians

from genbounds.core.errors import GenboundsError
from genbounds.methods.pac_bayes.gaussian import (
    Gaussian,
    best_prior,
    grid_indices,
    grid_nats,
    grid_variance,
    kl_divergence,
)
from genbounds.verify.formulas import gaussian_kl


def test_faults_4_and_9_the_kl_is_torchs_in_float64():
    posterior, prior = gaussians(size=1_000_000)
    q, p = (
        torch.distributions.Normal(
            torch.tensor(g.mean["weight"]).double(),
            torch.tensor(g.variance["weight"]).double() ** 0.5,
        )
        for g in (posterior, prior)
    )
    expected = torch.distributions.kl_divergence(q, p).sum().item()
    assert expected <= kl_divergence(posterior, prior) <= expected * (1 + 1e-10)


def test_fault_7_the_prior_comes_from_a_grid_whose_shares_sum_to_one():
    assert sum(math.exp(-grid_nats([j])) for j in range(1, 100_000)) == pytest.approx(1, abs=1e-5)
    posterior, prior = gaussians(size=5000)

    def cost(j):
        candidate = Gaussian(prior.mean, {"weight": np.array(grid_variance(j))})
        return kl_divergence(posterior, candidate) + grid_nats([j])

    chosen = grid_indices(best_prior(posterior, prior.mean, False), False)
    assert chosen == [min(range(1, 600), key=cost)]
    for variance in (0.005, grid_variance(0)):
        with pytest.raises(GenboundsError, match="not on the declared grid"):
            grid_indices(Gaussian(prior.mean, {"weight": np.array(variance)}), False)


@pytest.mark.parametrize("stretch", [1, 1 + 4e-6])
def test_the_kl_along_other_axes_is_that_of_the_full_covariance(stretch):
    posterior = Gaussian(ROTATED.mean, ROTATED.variance, {"weight": stretch * ROTATION})
    prior = Gaussian({"weight": np.array([[0.0, 0.2]])}, {"weight": np.array(0.05)})
    pairs = (([0.3, 0.1], stretch**2 * COVARIANCE), ([0.0, 0.2], 0.05 * np.eye(2)))
    normals = (
        torch.distributions.MultivariateNormal(*map(torch.tensor, map(np.array, p))) for p in pairs
    )
    expected = pytest.approx(torch.distributions.kl_divergence(*normals).item(), rel=1e-10)
    assert kl_divergence(posterior, prior) == expected
    parts = (posterior.mean, posterior.variance, prior.mean, prior.variance, posterior.basis)
    assert gaussian_kl(*parts) == expected


def test_a_basis_needs_a_prior_that_is_alike_in_all_directions():
    with pytest.raises(GenboundsError, match="one variance"):
        kl_divergence(ROTATED, Gaussian(ROTATED.mean, ROTATED.variance))
