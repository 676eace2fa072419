import numpy as np
import pytest
from scipy import stats

from genbounds.core.arrays import Examples
from genbounds.data import exponential_example, hyperspheres, linear_example
from genbounds.data.noise import noisy_labels
from genbounds.core.margins import error_rate, margins
from genbounds.networks import exponential, linear
from genbounds.stages.slices import slice_through
from genbounds.core.streams import stream

SPHERES = {"dim": 3, "radii": [1.0, 1.2]}


def test_points_are_uniform_on_their_sphere():
    x, y = hyperspheres.draw(SPHERES, 4000, stream(0))
    np.testing.assert_allclose(np.linalg.norm(x, axis=1), np.where(y, 1.2, 1), rtol=1e-6)
    assert stats.binomtest(int(y.sum()), 4000).pvalue > 0.001
    # Archimedes: in three dimensions, each coordinate is uniform.
    assert stats.kstest(x[y == 0, 0], stats.uniform(-1, 2).cdf).pvalue > 0.001


def test_s_prime_swaps_spheres_along_rays_even_under_label_noise():
    x, y = hyperspheres.draw(SPHERES, 200, stream(0))
    noisy = noisy_labels(y, 2, 0.5, stream(1))
    mirrored = hyperspheres.mirror(SPHERES, Examples(x, noisy))
    np.testing.assert_allclose(mirrored.x, x * np.where(y, 1 / 1.2, 1.2)[:, None], rtol=1e-6)
    np.testing.assert_array_equal(mirrored.y, 1 - noisy)


@pytest.mark.parametrize(("rate", "changed"), [(0, 0), (0.5, 0.45), (1, 0.9)])
def test_label_noise_redraws_uniformly(rate, changed):
    labels = noisy_labels(np.zeros(20000, int), 10, rate, stream(0))
    assert (labels != 0).mean() == pytest.approx(changed, abs=0.01)


def closed_form_errors(data, model, spec, m, test_size):
    sample = data.draw(spec, m, stream(0))
    predict = model.predictor({}, model.one_step(sample), "cpu")
    sets = data.draw(spec, test_size, stream(1)), data.mirror(spec, sample), sample
    return [error_rate(margins(predict(x), y)) for x, y in sets]


@pytest.mark.parametrize("m", [8, 32])
def test_the_linear_example_follows_its_formula(m):
    spec = {"signal_dim": 3, "noise_dim": 2500, "m": m}
    test, mirrored, train = closed_form_errors(linear_example, linear, spec, m, 8000)
    expected = stats.norm.cdf(-np.sqrt(2500 / m) / 8)
    assert test == pytest.approx(expected, abs=4 * np.sqrt(expected / 8000))
    assert (mirrored, train) == (1, 0)


def test_the_exponential_network_generalizes_and_fails_on_s_prime():
    assert closed_form_errors(exponential_example, exponential, {"dim": 400}, 500, 500) == [0, 1, 0]


def test_the_exponential_network_has_the_sign_of_its_sum():
    sample = exponential_example.draw({"dim": 2}, 30, stream(0))
    z = stream(1).standard_normal((200, 4))
    direct = np.exp((((z[:, None] + sample.x) / 2) ** 2).sum(axis=2)) @ (2 * sample.y - 1)
    output = exponential.predictor({}, exponential.one_step(sample), "cpu")(z)
    np.testing.assert_array_equal(np.sign(output[:, 0]), np.sign(direct))


def test_a_slice_is_an_isometry_through_both_points():
    pair = hyperspheres.draw({"dim": 20, "radii": [1.0, 1.2]}, 2, stream(0))
    axis = np.linspace(-2, 2, 9)
    plane = slice_through(lambda x: x @ pair.x[1][:, None], pair, axis)
    np.testing.assert_allclose(plane["points"] @ plane["points"].T, pair.x @ pair.x.T, atol=1e-6)
    across, up = plane["points"][1]
    np.testing.assert_allclose(plane["margin"], across * axis + up * axis[:, None], atol=1e-5)
