import numpy as np
import pytest
import torch
from library_support import posterior_problem

from genbounds.methods.pac_bayes.whitened import WhitenedPosterior


@pytest.mark.parametrize("shared", [False, True])
def test_fault_4_gradients_equal_autograds_and_the_kl_reaches_the_mean(shared):
    checkpoint, _ = posterior_problem()
    start, centre = checkpoint.network.weights, checkpoint.initial
    whitened = WhitenedPosterior(start, centre, shared, "cpu")
    torch.manual_seed(0)
    for value in whitened.parameters.values():
        value += 0.3 * torch.randn_like(value)

    def loss(mean, variance):
        return (mean.sin() * variance.sqrt()).sum()

    mean, variance = whitened.moments()
    sum(loss(mean[name], variance[name]) for name in start).backward()
    whitened.set_gradients(0.3)

    leaves = {name: p.detach().double().requires_grad_() for name, p in whitened.parameters.items()}
    total = kl = 0
    for number, name in enumerate(start):
        deviation = (leaves[f"log_variance {0 if shared else number}"] / 2).exp()
        prior = torch.distributions.Normal(torch.tensor(centre[name]).double(), deviation)
        posterior = torch.distributions.Normal(
            prior.mean + deviation * leaves[f"shift {name}"],
            deviation * (leaves[f"log_ratio {name}"] / 2).exp(),
        )
        kl = kl + torch.distributions.kl_divergence(posterior, prior).sum()
        total = total + loss(posterior.mean, posterior.variance)
    (total + 0.3 * kl).backward()
    assert whitened.kl() == pytest.approx(kl.item(), rel=1e-5)
    for name, leaf in leaves.items():
        np.testing.assert_allclose(whitened.parameters[name].grad, leaf.grad, atol=1e-5, rtol=1e-4)
