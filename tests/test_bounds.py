import itertools
import math

import numpy as np
import pytest

from genbounds.measures import terms
from genbounds.measures.built_in import built_in_rows
from genbounds.measures.guarantee import bartlett_guarantee, on_grid
from genbounds.measures.norms import Norms, affine_matrices, measure_norms, spectral_norm
from genbounds.core.margins import error_rate, margins
from genbounds.networks import mlp
from genbounds.networks.dense import Layer, forward, layers_of

MARGINS = np.array([-1.0, 0.5, 2, 3, 4, 5, 6, 7, 8])


def network(hidden, inputs=5, outputs=3, bias=True, m=9):
    model = {"inputs": inputs, "hidden": hidden, "outputs": outputs, "bias": bias, "init": "xavier"}
    final, initial = mlp.initialise(model, 1), mlp.initialise(model, 0)
    x = np.random.default_rng(0).standard_normal((m, inputs))
    return final, initial, x, measure_norms(final, initial, mlp.structure(model), x)


def matrices(weights):
    return [array.astype(float) for name, array in weights.items() if name.endswith("weight")]


def row(bound, norms, rule="target", found=MARGINS, target=2.0):
    return built_in_rows(bound, [rule], norms, found, target, 0.05)[0]


@pytest.mark.parametrize("hidden", [[7], [4, 9, 6]])
def test_terms_equal_their_formulas(hidden):
    final, initial, x, norms = network(hidden)
    w, z = matrices(final), matrices(initial)
    s = np.array([np.linalg.svd(a)[1][0] for a in w])
    deltas = [a - b for a, b in zip(w, z, strict=True)]
    by_output_unit = np.array([sum(math.hypot(*unit) for unit in delta) for delta in deltas])
    frobenius = np.array([np.linalg.norm(delta) for delta in deltas])
    expected = {
        "bartlett17": s.prod() * ((by_output_unit / s) ** (2 / 3)).sum() ** 1.5,
        "neyshabur18": len(w) * max(hidden) ** 0.5 * s.prod() * np.linalg.norm(frobenius / s),
        "golowich18": len(w) ** 0.5 * np.prod([np.linalg.norm(a) for a in w]),
    }
    if len(hidden) == 1:
        expected["neyshabur19"] = np.linalg.norm(w[1]) * (frobenius[0] + np.linalg.norm(z[0], 2))
    for bound, numerator in expected.items():
        got = row(bound, Norms.from_json(norms.to_json()))
        assert got["value"] == pytest.approx(numerator / (2 * 3), rel=1e-12)
        assert got["value_times_b"] == pytest.approx(got["value"] * np.linalg.norm(x, axis=1).max())
        assert got["margin_error"] == pytest.approx(3 / 9)


def test_fault_10_the_21_norm_sums_over_output_units():
    final = {"0.weight": np.array([[3.0, 4.0], [0.0, 0.0]])}
    structure = mlp.structure({"hidden": [], "bias": False})
    norms = measure_norms(final, {"0.weight": np.zeros((2, 2))}, structure, np.eye(2))
    assert norms.matrices[0].distance_21 == 5  # by input unit it would be 7


def test_the_path_norm_sums_over_paths():
    final, _, _, norms = network([3, 2], inputs=2)
    a, b, c = matrices(final)
    paths = itertools.product(range(2), range(3), range(2), range(3))
    total = sum((a[j, i] * b[k, j] * c[n, k]) ** 2 for i, j, k, n in paths)
    assert terms.path_norm(norms) == pytest.approx(total**0.5)


def test_the_spectral_norm_is_exact_where_a_power_iteration_is_slow():
    rng = np.random.default_rng(0)
    u, v = (np.linalg.qr(rng.standard_normal((n, 50)))[0] for n in (200, 50))
    matrix = u * np.linspace(3, 2.99, 50) @ v
    assert spectral_norm(matrix) == pytest.approx(3, rel=1e-12)
    assert spectral_norm(matrix.T) == pytest.approx(3, rel=1e-12)


def test_counts_for_the_one_layer_mnist_network():
    norms = network([600], inputs=784, outputs=1)[3]
    assert terms.parameter_count(norms) == 785 * 600 + 601
    bits = math.log2(4 * math.e * 602 * math.log2(2 * math.e * 602))
    assert terms.vc_dimension(norms) == pytest.approx(2 + (471_000 + 471_601) * bits)
    assert row("parameter_count", norms)["value"] == pytest.approx(math.sqrt(471_601 / 9))


@pytest.mark.parametrize(
    ("bound", "arguments", "note"),
    [
        ("neyshabur19", {}, "covers one hidden layer"),
        ("vc_dimension", {}, "covers two classes"),
        ("bartlett17", {"rule": "median", "found": -MARGINS}, "not positive"),
        ("bartlett17", {"rule": "best", "found": -(MARGINS**2)}, "no training margin is positive"),
        ("bartlett17", {"target": None}, "no target margin"),
    ],
)
def test_what_is_not_covered_has_a_reason_and_no_number(bound, arguments, note):
    got = row(bound, network([4, 4])[3], **arguments)
    assert got["value"] is got["guarantee"] is None
    assert note in got["note"]


def test_the_best_margin_is_the_minimum_of_a_fine_search():
    norms = network([4], m=900)[3]
    best = row("path_norm", norms, "best")
    fine = min(
        (gamma >= MARGINS).mean() + norms.path_norm / (30 * gamma)
        for gamma in np.linspace(0.01, 9, 20000)
    )
    assert best["margin_error"] + best["value"] == pytest.approx(fine, abs=1e-4)


def test_the_guarantee_covers_biases_through_an_equal_network_without_them():
    final, _, x, _ = network([4, 6])
    layers = layers_of(final, mlp.prefixes(3))
    plain = [Layer(matrix, None) for matrix in affine_matrices(layers)]
    np.testing.assert_allclose(forward(plain, np.c_[x, np.ones(9)]), forward(layers, x))


def test_the_grid_rounds_up_and_its_shares_sum_to_less_than_one():
    points = dict(on_grid(value) for value in np.geomspace(1e-12, 1e12, 5000))
    assert sum(math.exp(-nats) for nats in points.values()) < 0.75
    assert all(value <= on_grid(value)[0] <= 1.101 * value for value in (1e-3, 1, 1.1, 77))


def test_the_guarantee_is_the_fixed_norm_lemma_plus_the_price_of_the_grid():
    _, _, x, norms = network([7], bias=False, m=500)
    complexity = np.linalg.norm(x) * terms.bartlett17(norms)
    lemma = 0.1 + 8 / 500 + 72 * math.log(14) * math.log(500) * complexity / (2 * 500)
    lemma += 3 * math.sqrt(math.log(2 / 0.05) / 1000)
    assert lemma < bartlett_guarantee(norms, 2, 0.1, 0.05) < 1.1**3 * lemma + 1
    assert (
        built_in_rows("bartlett17", ["median"], norms, MARGINS, None, None)[0]["guarantee"] is None
    )


def test_margins_and_errors():
    logits = np.array([[3.0, 1, 2], [0, 5, 5], [np.nan, 0, 0]])
    np.testing.assert_equal(margins(logits, np.array([0, 1, 1])), [1, 0, np.nan])
    np.testing.assert_equal(margins(np.array([[2.0], [2.0]]), np.array([0, 1])), [-2, 2])
    assert error_rate(np.array([1, 0, np.nan])) == pytest.approx(2 / 3)
