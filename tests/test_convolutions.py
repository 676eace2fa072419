"""Convolutional networks, against the explicit matrices of their linear maps."""

import math

import numpy as np
import pytest
import torch
from scipy import stats
from support import plan_of, tiny

from genbounds.core.arrays import Examples
from genbounds.measures.built_in import built_in_rows
from genbounds.measures.convolution import operator_norm_bound
from genbounds.measures.norms import measure_norms
from genbounds.pipeline.settings.messages import ConfigError
from genbounds.pipeline.settings.model import Cnn
from genbounds.networks import cnn
from genbounds.networks.dense import Structure, forward, layers_of
from genbounds.certificates.pac_bayes.gaussian import Gaussian
from genbounds.certificates.pac_bayes.monte_carlo import estimate_error
from genbounds.verify.network import Network

MODEL = Cnn(name="cnn", channels=[3, 4], kernel=3, stride=2, hidden=[5])
SPEC = MODEL.model_dump() | {"inputs": 144, "outputs": 3}
STRUCTURE = cnn.structure(SPEC)
X = np.random.default_rng(0).standard_normal((50, 144), np.float32)


def matrix_of(kernel, side, stride):
    count = kernel.shape[1] * side**2
    units = torch.eye(count, dtype=torch.float64).reshape(count, -1, side, side)
    maps = torch.nn.functional.conv2d(units, torch.tensor(kernel).double(), stride=stride)
    return maps.flatten(1).T.numpy()


def unrolled(weights):
    dense = dict(weights)
    for layer, side in (("1.", 12), ("3.", 5)):
        matrix = dense[f"{layer}weight"] = matrix_of(weights[f"{layer}weight"], side, 2)
        bias = weights[f"{layer}bias"]
        dense[f"{layer}bias"] = np.repeat(bias, len(matrix) // len(bias))
    return dense


def shaken(seed):
    rng = np.random.default_rng(seed)
    return {
        k: v + 0.2 * rng.standard_normal(v.shape, np.float32)
        for k, v in cnn.initialise(SPEC, 0).items()
    }


@pytest.mark.parametrize("seed", range(30))
def test_the_operator_norm_is_never_underestimated(seed):
    rng = np.random.default_rng(seed)
    outputs, channels, size, stride = rng.integers(1, 5, 4)
    side = size + rng.integers(8)
    kernel = rng.normal(seed % 2, 1, (outputs, channels, size, size))
    exact = np.linalg.norm(matrix_of(kernel, side, stride), 2)
    assert operator_norm_bound(kernel, side, stride) >= exact * (1 - 1e-12)


def test_fault_10_the_bound_is_close_and_the_flattened_kernel_is_too_small():
    kernel = np.random.default_rng(0).normal(1, 1, (4, 1, 5, 5))
    exact = np.linalg.norm(matrix_of(kernel, 28, 2), 2)
    assert np.linalg.norm(kernel.reshape(4, -1), 2) < exact / 1.5
    assert exact <= operator_norm_bound(kernel, 28, 2) <= 1.05 * exact


def test_the_network_is_its_chain_of_matrices():
    weights = shaken(1)
    expected = forward(layers_of(unrolled(weights), STRUCTURE.layers), X)
    np.testing.assert_allclose(cnn.predictor(SPEC, weights, "cpu")(X), expected, atol=1e-4)
    assert MODEL.parameters(144, 3) == sum(array.size for array in weights.values())


def test_norms_are_those_of_the_matrices_and_spectral_ones_no_less():
    final, initial = shaken(1), shaken(2)
    found = measure_norms(final, initial, STRUCTURE, X)
    dense = Structure.of_chain(STRUCTURE.layers, bias=True)
    exact = measure_norms(unrolled(final), unrolled(initial), dense, X)
    assert found.path_norm == pytest.approx(exact.path_norm)
    pairs = zip([*found.matrices, *found.affine], [*exact.matrices, *exact.affine], strict=True)
    for ours, theirs in pairs:
        for name, value in vars(theirs).items():
            if "spectral" in name:
                assert value * (1 - 1e-12) <= getattr(ours, name) < 2 * value
            else:
                assert getattr(ours, name) == pytest.approx(value)
    (row,) = built_in_rows("vc_dimension", [], found, np.ones(50), None, None)
    assert row["value"] is None
    assert "convolutions" in row["note"]


def test_positions_share_one_draw_of_the_kernel_and_examples_do_not():
    """The logit is 4·relu(w + b) − 2. Noise drawn for each position would make it surer."""
    mean = {"0.weight": np.full((1, 1, 1, 1), 1.0), "0.bias": np.zeros(1)}
    mean |= {"1.weight": np.ones((1, 4)), "1.bias": np.array([-2.0])}
    variance = {name: np.full(v.shape, 0.5 if "0." in name else 1e-20) for name, v in mean.items()}
    posterior, layers = Gaussian(mean, variance), ["0.", "1."]
    examples, chance = Examples(np.ones((200, 4)), np.ones(200, int)), stats.norm.cdf(-0.5)
    audit, rng = Network(mean, variance, {}, layers), np.random.default_rng(0)
    ours = [
        estimate_error(posterior, layers, examples, draws=200, seed=s).error for s in range(200)
    ]
    for errors in (ours, [audit.error(examples, 1, rng) for _ in range(200)]):
        assert np.mean(errors) == pytest.approx(chance, abs=0.01)
        assert np.std(errors) == pytest.approx(math.sqrt(chance * (1 - chance) / 200), rel=0.2)


def test_both_methods_and_the_audit_agree():
    mean = shaken(1)
    variance = {name: np.full(array.shape, 0.004) for name, array in mean.items()}
    examples = Examples(X, cnn.predictor(SPEC, mean, "cpu")(X).argmax(axis=1))
    network = (Gaussian(mean, variance), STRUCTURE.layers, examples)
    cheap = estimate_error(*network, draws=30_000, stride=2).error
    whole = estimate_error(*network, "whole_network", 1000, stride=2).error
    audit = Network(mean, variance, {}, STRUCTURE.layers, 2)
    assert 0.05 < cheap < 0.5
    assert whole == pytest.approx(cheap, abs=0.015)
    assert audit.error(examples, 600, np.random.default_rng(0)) == pytest.approx(cheap, abs=0.01)


@pytest.mark.parametrize(
    ("pixels", "analyses", "words"),
    [
        (6, {}, "6 numbers an example make no square"),
        (64, {}, "convolution 2 gets maps of side 2"),
        (400, {"pac_bayes": {"axes": "principal"}}, "dense first layer"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, pixels, analyses, words):
    np.savez(tmp_path / "d.npz", x=np.ones((40, pixels)), y=np.arange(40) % 2)
    data = {"name": "file", "path": str(tmp_path / "d.npz"), "label": "y"}
    with pytest.raises(ConfigError, match=words):
        plan_of(
            tiny(data=data, model={"name": "cnn"}, analyses=analyses), results_dir=str(tmp_path)
        )
