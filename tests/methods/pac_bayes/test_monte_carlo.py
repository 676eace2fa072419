"""The sampled error of stochastic networks, against closed forms and the auditor's own sampler."""

import math

import numpy as np
import pytest
from library_support import (
    CNN,
    CNN_INPUTS,
    COVARIANCE,
    ROTATED,
    perturbed,
    posterior_of,
    posterior_problem,
)
from scipy import stats

from genbounds.core.arrays import Examples
from genbounds.methods.pac_bayes.gaussian import Gaussian
from genbounds.methods.pac_bayes.monte_carlo import estimate_error, vote_errors
from genbounds.methods.pac_bayes.posterior import StochasticNetwork
from genbounds.methods.pac_bayes.sampler import ROWS_AT_ONCE, Sampler
from genbounds.networks.closed_form import Linear
from genbounds.networks.layers import Convolution, Dense
from genbounds.store.graph import Geometry
from genbounds.task.risks import ERROR
from genbounds.task.units import Units
from genbounds.verify.network import Network as AuditedNetwork


def linear(gaussian):
    return StochasticNetwork(Linear(inputs=gaussian.mean["weight"].size).layers(), gaussian)


@pytest.mark.parametrize("method", ["per_example", "whole_network"])
@pytest.mark.parametrize("scale", [1, 1e-30])
def test_fault_9_the_error_of_a_linear_model_has_its_closed_form(method, scale):
    posterior = Gaussian({"weight": np.array([[0.3, 0.0]])}, {"weight": np.array([[0.04, 0.01]])})
    examples = Examples(scale * np.array([[1.0, 2.0]] * 50), np.ones(50, int))
    estimate = estimate_error(linear(posterior), examples, method, draws=4000)
    assert estimate.draws == 4000
    assert estimate.error == pytest.approx(stats.norm.cdf(-0.3 / math.sqrt(0.08)), abs=0.02)


@pytest.mark.parametrize(("outputs", "axes"), [(1, "weights"), (3, "weights"), (3, "principal")])
def test_both_methods_and_the_audit_agree_on_a_hidden_layer(outputs, axes):
    checkpoint, examples = posterior_problem(outputs)
    network = posterior_of(checkpoint, examples, epochs=4, axes=axes).network
    cheap = estimate_error(network, examples, draws=100_000).error
    whole = estimate_error(network, examples, "whole_network", 1500).error
    audited = AuditedNetwork(**vars(network.weights), layers=["0.", "2."])
    audit = audited.error(examples, 250, np.random.default_rng(0))
    assert 0.01 < cheap < 0.4
    assert whole == pytest.approx(cheap, abs=0.008)
    assert audit == pytest.approx(cheap, abs=0.005)


def test_each_example_and_each_pass_gets_its_own_network():
    coin = Gaussian({"weight": np.zeros((1, 1))}, {"weight": np.ones((1, 1))})
    same = Examples(np.ones((400, 1)), np.ones(400, int))
    counts = [estimate_error(linear(coin), same, draws=1600, seed=s).errors for s in range(200)]
    assert np.var(counts) == pytest.approx(1600 / 4, rel=0.3)  # that of independent coins


def test_fault_5_a_short_last_batch_has_its_own_weight():
    n = ROWS_AT_ONCE + 7
    certain = Gaussian({"weight": np.ones((1, 1))}, {"weight": np.full((1, 1), 1e-12)})
    examples = Examples(np.ones((n, 1)), (np.arange(n) < ROWS_AT_ONCE).astype(int))
    estimate = estimate_error(linear(certain), examples, draws=2 * n - 1)
    assert (estimate.error, estimate.draws) == (7 / n, 2 * n)


def test_the_error_along_other_axes_has_its_closed_form():
    x = np.array([1.0, 2.0])
    examples = Examples(np.tile(x, (50, 1)), np.ones(50, int))
    expected = pytest.approx(stats.norm.cdf(-0.5 / math.sqrt(x @ COVARIANCE @ x)), abs=0.012)
    for method in ("per_example", "whole_network"):
        assert estimate_error(linear(ROTATED), examples, method, draws=4000).error == expected
    audit = AuditedNetwork(**vars(ROTATED), layers=[""])
    assert audit.error(examples, 80, np.random.default_rng(0)) == expected


def test_the_vote_of_a_linear_model_errs_as_the_binomial_says():
    posterior = Gaussian({"weight": np.array([[0.5]])}, {"weight": np.ones((1, 1))})
    sampler = Sampler(linear(posterior), np.ones((20_000, 1)))
    (single,), vote = vote_errors(sampler, Units(ERROR, np.ones(20_000, int)), voters=5, seed=0)
    assert single == pytest.approx(stats.norm.cdf(-0.5), abs=0.005)
    assert vote == pytest.approx(stats.binom.sf(2, 5, stats.norm.cdf(-0.5)), abs=0.01)


def test_positions_share_one_draw_of_the_kernel_and_examples_do_not():
    """The logit is 4·relu(w + b) − 2. Noise drawn for each position would make it surer."""
    mean = {"0.weight": np.full((1, 1, 1, 1), 1.0), "0.bias": np.zeros(1)}
    mean |= {"1.weight": np.ones((1, 4)), "1.bias": np.array([-2.0])}
    variance = {name: np.full(v.shape, 0.5 if "0." in name else 1e-20) for name, v in mean.items()}
    layers = [Convolution("0.", True, (1, 2, 2), 1, (1, 1), 1), Dense("1.", True, 4, 1)]
    network = StochasticNetwork(layers, Gaussian(mean, variance))
    examples, chance = Examples(np.ones((200, 4)), np.ones(200, int)), stats.norm.cdf(-0.5)
    audit = AuditedNetwork(mean, variance, {}, ["0.", "1."], {"0.": Geometry((1, 2, 2), 1)})
    rng = np.random.default_rng(0)
    ours = [estimate_error(network, examples, draws=200, seed=s).error for s in range(200)]
    for errors in (ours, [audit.error(examples, 1, rng) for _ in range(200)]):
        assert np.mean(errors) == pytest.approx(chance, abs=0.01)
        assert np.std(errors) == pytest.approx(math.sqrt(chance * (1 - chance) / 200), rel=0.2)


def test_both_methods_and_the_audit_agree_on_convolutions():
    mean = perturbed(1)
    variance = {name: np.full(array.shape, 0.004) for name, array in mean.items()}
    examples = Examples(CNN_INPUTS, CNN.predictor(mean, "cpu")(CNN_INPUTS).argmax(axis=1))
    network = StochasticNetwork(CNN.layers(), Gaussian(mean, variance))
    cheap = estimate_error(network, examples, draws=30_000).error
    whole = estimate_error(network, examples, "whole_network", 1000).error
    geometry = {"1.": Geometry((1, 12, 12), 2), "3.": Geometry((3, 5, 5), 2)}
    audit = AuditedNetwork(mean, variance, {}, ["1.", "3.", "6.", "8."], geometry)
    assert 0.05 < cheap < 0.5
    assert whole == pytest.approx(cheap, abs=0.015)
    assert audit.error(examples, 600, np.random.default_rng(0)) == pytest.approx(cheap, abs=0.01)
