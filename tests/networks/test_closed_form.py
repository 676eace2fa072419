import numpy as np
import pytest
from scipy import stats

from genbounds.core.margins import error_rate, margins
from genbounds.core.streams import stream
from genbounds.data.synthetic import ExponentialExample, LinearExample
from genbounds.networks.closed_form import Exponential, Linear


def closed_form_errors(data, model, m, test_size):
    sample = data.draw(m, stream(0))
    predict = model.predictor(model.one_step(sample), "cpu")
    sets = data.draw(test_size, stream(1)), data.mirror(sample), sample
    return [error_rate(margins(predict(x), y)) for x, y in sets]


@pytest.mark.parametrize("m", [8, 32])
def test_the_linear_example_follows_its_formula(m):
    data = LinearExample(signal_dim=3, noise_dim=2500, m=m)
    test, mirrored, train = closed_form_errors(data, Linear(inputs=2503), m, 8000)
    expected = stats.norm.cdf(-np.sqrt(2500 / m) / 8)
    assert test == pytest.approx(expected, abs=4 * np.sqrt(expected / 8000))
    assert (mirrored, train) == (1, 0)


def test_the_exponential_network_generalizes_and_fails_on_s_prime():
    data, model = ExponentialExample(dim=400), Exponential(inputs=800)
    assert closed_form_errors(data, model, 500, 500) == [0, 1, 0]


def test_the_exponential_network_has_the_sign_of_its_sum():
    sample, model = ExponentialExample(dim=2).draw(30, stream(0)), Exponential(inputs=4)
    z = stream(1).standard_normal((200, 4))
    direct = np.exp((((z[:, None] + sample.x) / 2) ** 2).sum(axis=2)) @ (2 * sample.y - 1)
    output = model.predictor(model.one_step(sample), "cpu")(z)
    np.testing.assert_array_equal(np.sign(output[:, 0]), np.sign(direct))
