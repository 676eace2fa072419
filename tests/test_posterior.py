"""Sampling and fitting stochastic networks."""

import math

import numpy as np
import pytest
import torch
from scipy import stats

from genbounds.core.arrays import Examples
from genbounds.core.errors import GenboundsError
from genbounds.networks import mlp
from genbounds.certificates.binary_kl import kl_inverse
from genbounds.certificates.pac_bayes.fitting import Schedule, fit_posterior
from genbounds.certificates.pac_bayes.gaussian import Gaussian, kl_divergence
from genbounds.certificates.pac_bayes.monte_carlo import estimate_error, vote_errors
from genbounds.certificates.pac_bayes.objectives import NOMINAL_NATS, kl_weight
from genbounds.certificates.pac_bayes.sampler import ROWS_AT_ONCE, Sampler
from genbounds.certificates.pac_bayes.stochastic import error_probability
from genbounds.certificates.pac_bayes.whitened import WhitenedPosterior
from genbounds.store.resume import Resume
from genbounds.verify.formulas import gaussian_kl
from genbounds.verify.network import Network

LAYERS = mlp.prefixes(2)


def problem(outputs=1, n=400):
    model = {"inputs": 4, "hidden": [12], "outputs": outputs, "bias": True, "init": "xavier"}
    x = np.random.default_rng(0).standard_normal((n, 4), np.float32)
    y = x[:, : max(2, outputs)].argmax(axis=1)
    return mlp.initialise(model, 1), mlp.initialise(model, 0), Examples(x, y)


@pytest.mark.parametrize("method", ["per_example", "whole_network"])
@pytest.mark.parametrize("scale", [1, 1e-30])
def test_fault_9_the_error_of_a_linear_model_has_its_closed_form(method, scale):
    posterior = Gaussian({"weight": np.array([[0.3, 0.0]])}, {"weight": np.array([[0.04, 0.01]])})
    examples = Examples(scale * np.array([[1.0, 2.0]] * 2), np.ones(2, int))
    estimate = estimate_error(posterior, [""], examples, method, draws=4000)
    assert estimate.draws == 4000
    assert estimate.error == pytest.approx(stats.norm.cdf(-0.3 / math.sqrt(0.08)), abs=0.02)


@pytest.mark.parametrize(("outputs", "axes"), [(1, "weights"), (3, "weights"), (3, "principal")])
def test_both_methods_and_the_audit_agree_on_a_hidden_layer(outputs, axes):
    start, centre, examples = problem(outputs)
    posterior, _, _ = fit_posterior(start, centre, LAYERS, examples, Schedule(epochs=4, axes=axes))
    cheap = estimate_error(posterior, LAYERS, examples, draws=100_000).error
    whole = estimate_error(posterior, LAYERS, examples, "whole_network", 1500).error
    audit = Network(**vars(posterior), layers=LAYERS).error(examples, 250, np.random.default_rng(0))
    assert 0.01 < cheap < 0.4
    assert whole == pytest.approx(cheap, abs=0.008)
    assert audit == pytest.approx(cheap, abs=0.005)


def test_each_example_and_each_pass_gets_its_own_network():
    coin = Gaussian({"weight": np.zeros((1, 1))}, {"weight": np.ones((1, 1))})
    same = Examples(np.ones((400, 1)), np.ones(400, int))
    counts = [estimate_error(coin, [""], same, draws=1600, seed=s).errors for s in range(200)]
    assert np.var(counts) == pytest.approx(1600 / 4, rel=0.3)  # that of independent coins


def test_fault_5_a_short_last_batch_has_its_own_weight():
    n = ROWS_AT_ONCE + 7
    certain = Gaussian({"weight": np.ones((1, 1))}, {"weight": np.full((1, 1), 1e-12)})
    examples = Examples(np.ones((n, 1)), (np.arange(n) < ROWS_AT_ONCE).astype(int))
    estimate = estimate_error(certain, [""], examples, draws=2 * n - 1)
    assert (estimate.error, estimate.draws) == (7 / n, 2 * n)


@pytest.mark.parametrize("outputs", [1, 2, 4])
def test_the_smooth_error_is_unbiased(outputs):
    torch.manual_seed(0)
    centre, deviation = torch.randn(outputs), torch.rand(outputs) + 0.5
    logits = centre + deviation * torch.randn(200_000, outputs)
    wrong = logits[:, 0] > 0 if outputs == 1 else logits.argmax(dim=1) != 0
    moments = (centre.expand_as(logits), deviation.expand_as(logits))
    smooth = error_probability(*moments, torch.zeros(200_000, dtype=torch.long))
    assert smooth.item() == pytest.approx(wrong.double().mean().item(), abs=0.005)


@pytest.mark.parametrize("shared", [False, True])
def test_fault_4_gradients_equal_autograds_and_the_kl_reaches_the_mean(shared):
    start, centre, _ = problem()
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


@pytest.mark.parametrize(
    ("objective", "value"),
    [
        ("kl", lambda loss, kl: kl_inverse(loss, (kl + NOMINAL_NATS) / 5000)),
        ("sqrt", lambda loss, kl: loss + math.sqrt((kl + NOMINAL_NATS) / 10000)),
        ("linear", lambda loss, kl: loss + kl / 5000),
    ],
)
def test_the_weight_of_the_kl_is_the_ratio_of_the_objectives_derivatives(objective, value):
    by_kl = (value(0.05, 300.01) - value(0.05, 299.99)) / 0.02
    by_loss = (value(0.05001, 300) - value(0.04999, 300)) / 0.00002
    assert kl_weight(objective, 0.05, 300, 5000, None) == pytest.approx(by_kl / by_loss, rel=1e-5)


@pytest.mark.parametrize("objective", ["kl", "sqrt", "linear"])
def test_each_objective_learns_a_good_posterior(objective):
    start, centre, examples = problem(n=2000)
    posterior, prior, _ = fit_posterior(
        start, centre, LAYERS, examples, Schedule(objective, epochs=8)
    )
    error = estimate_error(posterior, LAYERS, examples, draws=20_000).error
    assert kl_inverse(error, kl_divergence(posterior, prior) / 2000) < 0.25


@pytest.mark.parametrize("axes", ["weights", "principal"])
def test_fitting_and_sampling_resume_bit_for_bit(tmp_path, monkeypatch, axes):
    (start, centre, examples), schedule = problem(), Schedule(epochs=4, axes=axes)

    def both(folder=None):
        fitting, sampling = (Resume(folder and folder / name, "k", 0) for name in "ab")
        fitted = fit_posterior(start, centre, LAYERS, examples, schedule, resume=fitting)
        return fitted[0], estimate_error(fitted[0], LAYERS, examples, draws=1600, resume=sampling)

    calm, save, saves = both(), Resume.save_if_due, []

    def save_and_die(self, state):
        save(self, state)
        saves.append(self)
        if len(saves) in (2, 6):
            raise KeyboardInterrupt

    monkeypatch.setattr(Resume, "save_if_due", save_and_die)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            both(tmp_path)
    posterior, estimate = both(tmp_path)
    assert (len(saves), estimate) == (8, calm[1])
    np.testing.assert_equal(vars(posterior), vars(calm[0]))


TURN = np.array([[0.6, -0.8], [0.8, 0.6]])
TURNED = Gaussian(
    {"weight": np.array([[0.3, 0.1]])}, {"weight": np.array([[0.01, 0.5]])}, {"weight": TURN}
)
COVARIANCE = TURN @ np.diag([0.01, 0.5]) @ TURN.T


@pytest.mark.parametrize("stretch", [1, 1 + 4e-6])
def test_the_kl_along_other_axes_is_that_of_the_full_covariance(stretch):
    posterior = Gaussian(TURNED.mean, TURNED.variance, {"weight": stretch * TURN})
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
        kl_divergence(TURNED, Gaussian(TURNED.mean, TURNED.variance))


def test_the_error_along_other_axes_has_its_closed_form():
    x = np.array([1.0, 2.0])
    examples = Examples(x[None], np.ones(1, int))
    expected = pytest.approx(stats.norm.cdf(-0.5 / math.sqrt(x @ COVARIANCE @ x)), abs=0.012)
    for method in ("per_example", "whole_network"):
        assert estimate_error(TURNED, [""], examples, method, draws=4000).error == expected
    audit = Network(**vars(TURNED), layers=[""])
    assert audit.error(examples, 4000, np.random.default_rng(0)) == expected


def test_principal_axes_tighten_the_bound_on_correlated_inputs():
    rng = np.random.default_rng(0)
    hidden = rng.standard_normal((2000, 3))
    x = (hidden + np.array([0, 6, 0])) @ rng.standard_normal((3, 60)) + 0.01 * rng.standard_normal(
        (2000, 60)
    )
    examples = Examples(x.astype(np.float32), (hidden[:, 0] > 0).astype(int))
    start, centre = {"weight": np.full((1, 60), 0.01)}, {"weight": np.zeros((1, 60))}

    def bound(axes):
        schedule = Schedule(epochs=15, axes=axes)
        posterior, prior, _ = fit_posterior(start, centre, [""], examples, schedule)
        error = estimate_error(posterior, [""], examples, draws=20_000).error
        return kl_inverse(error, kl_divergence(posterior, prior) / 2000)

    assert bound("principal") < bound("weights") / 2


def test_the_vote_of_a_linear_model_errs_as_the_binomial_says():
    posterior = Gaussian({"weight": np.array([[0.5]])}, {"weight": np.ones((1, 1))})
    sampler = Sampler(posterior, [""], np.ones((20_000, 1)))
    single, vote = vote_errors(sampler, np.ones(20_000, int), voters=5, seed=0)
    assert single == pytest.approx(stats.norm.cdf(-0.5), abs=0.005)
    assert vote == pytest.approx(stats.binom.sf(2, 5, stats.norm.cdf(-0.5)), abs=0.01)
