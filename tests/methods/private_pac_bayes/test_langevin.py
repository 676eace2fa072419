"""The Langevin chain on a quadratic loss, whose Gibbs posterior is Gaussian."""

import math

import numpy as np
import pytest
import torch
from library_support import (
    COPIES,
    GAMMA,
    TAU,
    A,
    H,
    W,
    local_entropy,
    quadratic_loss,
    seeded_copies,
)
from scipy import optimize

from genbounds.methods.pac_bayes.gaussian import Gaussian, kl_divergence
from genbounds.methods.private_pac_bayes.bounds import annealed_kl, gibbs_kl
from genbounds.methods.private_pac_bayes.langevin import Chain, GibbsSampler

MEAN, VARIANCE = (H * A + GAMMA * W) / (H + GAMMA), 1 / (TAU * (H + GAMMA))
DEVIATION = 1 / math.sqrt(TAU * GAMMA)


def kl_to_prior(mean, variance, centre=W):
    pairs = ((mean, variance), (centre, 1 / (TAU * GAMMA)))
    return kl_divergence(*(Gaussian({"w": np.array([m])}, {"w": np.array([v])}) for m, v in pairs))


@pytest.mark.parametrize("momentum", [0, 0.9])
def test_the_chain_has_the_gibbs_mean_and_variance_and_gives_its_kl(momentum):
    w = seeded_copies()
    sampler = GibbsSampler(
        [w], Chain(TAU, DEVIATION, 0.005, momentum), [torch.linspace(1, 9, COPIES)]
    )
    sampler.draw_from_prior()
    prior = w.detach().numpy().copy()
    sampler.advance(lambda: quadratic_loss(w).sum(), 300)
    posterior = w.detach().numpy()
    assert (prior.mean(), prior.var()) == pytest.approx((W, 1 / (TAU * GAMMA)), rel=0.03)
    assert (posterior.mean(), posterior.var()) == pytest.approx((MEAN, VARIANCE), rel=0.03)
    estimate = gibbs_kl(TAU, quadratic_loss(posterior), quadratic_loss(prior))
    assert estimate.kl == pytest.approx(
        kl_to_prior(MEAN, VARIANCE), abs=3 * estimate.standard_error
    )
    assert estimate.standard_error < 0.02
    assert not estimate.doubts()


@pytest.mark.parametrize(("steps", "least", "most"), [(1500, 0.97, 1.06), (10, 1.3, 3)])
@pytest.mark.parametrize("momentum", [0, 0.8])
def test_slow_annealing_gives_the_kl_and_haste_errs_upwards(momentum, steps, least, most):
    w = seeded_copies()
    sampler = GibbsSampler([w], Chain(TAU, DEVIATION, 0.005, momentum, steps))
    sampler.draw_from_prior()
    sampler.advance(lambda: quadratic_loss(w).sum(), steps + 200)
    losses = []
    for _ in range(10):
        sampler.advance(lambda: quadratic_loss(w).sum(), 30)
        losses.append(quadratic_loss(w).sum().item())
    estimate = annealed_kl(TAU, np.array(losses), *sampler.work)
    assert least < estimate.kl / (COPIES * kl_to_prior(MEAN, VARIANCE)) < most


def test_the_chain_goes_on_from_its_state_bit_for_bit():
    def chain(state=None):
        w = seeded_copies()
        sampler = GibbsSampler([w], Chain(TAU, DEVIATION, 0.005, 0.9, 20))
        if state:
            sampler.restore(state)
        else:
            sampler.advance(lambda: quadratic_loss(w).sum(), 7)
        middle = sampler.state()
        torch.manual_seed(1)
        sampler.advance(lambda: quadratic_loss(w).sum(), 9)
        return middle, sampler.state()

    middle, end = chain()
    np.testing.assert_equal(chain(middle)[1], end)


@pytest.mark.parametrize("centre", [-0.5, W, 2])
def test_the_local_entropy_is_the_best_pac_bayes_objective_plus_a_constant(centre):
    def objective(q):
        mean, variance = q[0], math.exp(q[1])
        return TAU * (quadratic_loss(mean) + H * variance / 2) + kl_to_prior(mean, variance, centre)

    best = -optimize.minimize(objective, [0, -3]).fun
    constant = math.log(2 * math.pi / (TAU * GAMMA)) / 2
    assert local_entropy(centre) == pytest.approx(best + constant, abs=1e-6)
