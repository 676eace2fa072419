"""On L(w) = ½ Σ hᵢ(wᵢ − aᵢ)², the Gibbs posterior around w is Gaussian, with the mean
(h·a + γw)/(h + γ) and the variance 1/(τ(h + γ))."""

import math

import numpy as np
import pytest
import torch
from scipy import integrate, optimize

from genbounds.optim import SGLD, EntropySGD, EntropySGLD
from genbounds.certificates.pac_bayes.gaussian import Gaussian, kl_divergence
from genbounds.certificates.private.langevin import Chain, GibbsSampler
from genbounds.certificates.private.bounds import BUDGETS, annealed_kl, gibbs_kl, privacy_level
from genbounds.training.losses import bounded_cross_entropy

H, A, W, TAU, GAMMA = 2.0, 1.0, 0.6, 10.0, 3.0
MEAN, VARIANCE = (H * A + GAMMA * W) / (H + GAMMA), 1 / (TAU * (H + GAMMA))
DEVIATION = 1 / math.sqrt(TAU * GAMMA)
COPIES = 20_000  # independent coordinates, each a chain of its own


def loss(w):
    return H * (w - A) ** 2 / 2


def local_entropy(w):
    def density(v):
        return math.exp(-TAU * loss(v) - TAU * GAMMA * (v - w) ** 2 / 2)

    return math.log(integrate.quad(density, -10, 10, points=[w])[0])


def prepared(kind, **settings):
    torch.manual_seed(0)
    w = torch.full((COPIES,), W, dtype=torch.float64, requires_grad=True)
    optimizer = kind([w], **settings)

    def closure():
        optimizer.zero_grad()
        loss(w).sum().backward()

    return w, optimizer, closure


def test_an_outer_step_follows_the_gradient_of_the_local_entropy():
    settings = {"inner_steps": 300, "inner_lr": 0.01, "gamma": GAMMA, "momentum": 0, "lr": 0.5}
    w, optimizer, closure = prepared(EntropySGD, thermal_noise=math.sqrt(2 / TAU), **settings)
    optimizer.step(closure)
    gradient = (local_entropy(W + 1e-4) - local_entropy(W - 1e-4)) / 2e-4
    assert TAU * GAMMA * (w.mean().item() - W) / 0.5 == pytest.approx(gradient, rel=0.02)


@pytest.mark.parametrize("momentum", [0, 0.9])
def test_the_chain_has_the_gibbs_mean_and_variance_and_gives_its_kl(momentum):
    w, _, _ = prepared(SGLD)
    sampler = GibbsSampler(
        [w], Chain(TAU, DEVIATION, 0.005, momentum), [torch.linspace(1, 9, COPIES)]
    )
    sampler.draw_from_prior()
    prior = w.detach().numpy().copy()
    sampler.advance(lambda: loss(w).sum(), 300)
    posterior = w.detach().numpy()
    assert (prior.mean(), prior.var()) == pytest.approx((W, 1 / (TAU * GAMMA)), rel=0.03)
    assert (posterior.mean(), posterior.var()) == pytest.approx((MEAN, VARIANCE), rel=0.03)
    estimate = gibbs_kl(TAU, loss(posterior), loss(prior))
    assert estimate.kl == pytest.approx(
        kl_to_prior(MEAN, VARIANCE), abs=3 * estimate.standard_error
    )
    assert estimate.standard_error < 0.02
    assert not estimate.doubts()


@pytest.mark.parametrize(("steps", "least", "most"), [(1500, 0.97, 1.06), (10, 1.3, 3)])
@pytest.mark.parametrize("momentum", [0, 0.8])
def test_slow_annealing_gives_the_kl_and_haste_errs_upwards(momentum, steps, least, most):
    w, _, _ = prepared(SGLD)
    sampler = GibbsSampler([w], Chain(TAU, DEVIATION, 0.005, momentum, steps))
    sampler.draw_from_prior()
    sampler.advance(lambda: loss(w).sum(), steps + 200)
    losses = []
    for _ in range(10):
        sampler.advance(lambda: loss(w).sum(), 30)
        losses.append(loss(w).sum().item())
    estimate = annealed_kl(TAU, np.array(losses), *sampler.work)
    assert least < estimate.kl / (COPIES * kl_to_prior(MEAN, VARIANCE)) < most


def test_the_chain_goes_on_from_its_state_bit_for_bit():
    def chain(state=None):
        w, _, _ = prepared(SGLD)
        sampler = GibbsSampler([w], Chain(TAU, DEVIATION, 0.005, 0.9, 20))
        if state:
            sampler.restore(state)
        else:
            sampler.advance(lambda: loss(w).sum(), 7)
        middle = sampler.state()
        torch.manual_seed(1)
        sampler.advance(lambda: loss(w).sum(), 9)
        return middle, sampler.state()

    middle, end = chain()
    np.testing.assert_equal(chain(middle)[1], end)


def kl_to_prior(mean, variance, centre=W):
    pairs = ((mean, variance), (centre, 1 / (TAU * GAMMA)))
    return kl_divergence(*(Gaussian({"w": np.array([m])}, {"w": np.array([v])}) for m, v in pairs))


@pytest.mark.parametrize("centre", [-0.5, W, 2])
def test_the_local_entropy_is_the_best_pac_bayes_objective_plus_a_constant(centre):
    def objective(q):
        mean, variance = q[0], math.exp(q[1])
        return TAU * (loss(mean) + H * variance / 2) + kl_to_prior(mean, variance, centre)

    best = -optimize.minimize(objective, [0, -3]).fun
    constant = math.log(2 * math.pi / (TAU * GAMMA)) / 2
    assert local_entropy(centre) == pytest.approx(best + constant, abs=1e-6)


def test_sgld_samples_the_tempered_loss():
    w, optimizer, closure = prepared(SGLD, lr=0.01, thermal_noise=math.sqrt(2 / TAU))
    for _ in range(300):
        optimizer.step(closure)
    assert (w.mean().item(), w.var().item()) == pytest.approx((A, 1 / (TAU * H)), rel=0.04)


def test_entropy_sgld_samples_the_tempered_local_entropy():
    settings = {"inner_steps": 20, "inner_lr": 0.06, "inner_decay": 0, "decay": 0, "lr": 0.04}
    w, optimizer, closure = prepared(EntropySGLD, tau=TAU, gamma=GAMMA, beta=0.5, **settings)
    for _ in range(80):
        optimizer.step(closure)
    variance = (H + GAMMA) / (0.5 * TAU * H * GAMMA)
    assert (w.mean().item(), w.var().item()) == pytest.approx((A, variance), rel=0.08)


def test_the_scope_advances():
    settings = {"inner_steps": 400, "inner_lr": 0.02, "momentum": 0, "thermal_noise": 0}
    w, optimizer, closure = prepared(EntropySGD, gamma=GAMMA, scoping=1.0, **settings)
    expected = W
    for gamma in (GAMMA, 2 * GAMMA, 4 * GAMMA):
        optimizer.step(closure)
        expected = (H * A + gamma * expected) / (H + gamma)
        assert w[0].item() == pytest.approx(expected)


def test_a_plain_loop_takes_the_same_steps_and_eval_shows_the_outer_weights():
    whole, optimizer, closure = prepared(EntropySGD, inner_steps=5)
    optimizer.step(closure)
    w, optimizer, closure = prepared(EntropySGD, inner_steps=5)
    for _ in range(7):
        closure()
        optimizer.step()
    chain = w.detach().clone()
    optimizer.eval()
    assert torch.equal(w, whole)
    optimizer.train()
    assert torch.equal(w, chain)
    assert not torch.equal(w, whole)


@pytest.mark.parametrize("name", ["tau", "beta", "gamma", "inner_steps"])
def test_settings_must_be_positive(name):
    with pytest.raises(ValueError, match=f"{name} must be positive"):
        prepared(EntropySGLD, **{"tau": 1} | {name: 0})


def test_the_bounded_loss_and_its_privacy_level():
    logits = torch.tensor([[1e4, -1e4]], dtype=torch.float64)
    assert bounded_cross_entropy(logits, torch.tensor([1])).item() == pytest.approx(4)
    assert bounded_cross_entropy(logits, torch.tensor([0])).item() == pytest.approx(
        -math.log(1 - math.exp(-4))
    )
    epsilon = privacy_level(1, 4, math.sqrt(60000), 60000)  # so m·ε² = 64
    assert BUDGETS["private_prior"](5, 60000, epsilon, 0.05) == pytest.approx(
        (5 + math.log(120000) + 128) / 59999
    )


def test_a_doubtful_kl_estimate_says_so():
    negative = gibbs_kl(100, np.full(9, 0.11), np.full(9, 0.1))
    assert negative.kl == pytest.approx(-1)
    assert "negative" in negative.doubts()[0]
    assert "unstable" in gibbs_kl(100, np.full(9, 0.01), np.linspace(0.1, 0.9, 9)).doubts()[0]
