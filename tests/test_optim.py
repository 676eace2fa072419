"""The Langevin optimisers on a quadratic loss, where all has a closed form."""

import math

import pytest
import torch
from library_support import GAMMA, TAU, A, H, W, local_entropy, quadratic_loss, seeded_copies

from genbounds.optim import SGLD, EntropySGD, EntropySGLD


def prepared(kind, **settings):
    w = seeded_copies()
    optimizer = kind([w], **settings)

    def closure():
        optimizer.zero_grad()
        quadratic_loss(w).sum().backward()

    return w, optimizer, closure


def test_an_outer_step_follows_the_gradient_of_the_local_entropy():
    settings = {"inner_steps": 300, "inner_lr": 0.01, "gamma": GAMMA, "momentum": 0, "lr": 0.5}
    w, optimizer, closure = prepared(EntropySGD, thermal_noise=math.sqrt(2 / TAU), **settings)
    optimizer.step(closure)
    gradient = (local_entropy(W + 1e-4) - local_entropy(W - 1e-4)) / 2e-4
    assert TAU * GAMMA * (w.mean().item() - W) / 0.5 == pytest.approx(gradient, rel=0.02)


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
