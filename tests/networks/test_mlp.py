import numpy as np
import pytest

from genbounds.networks.mlp import Mlp


def test_initialisations_have_their_published_ranges():
    model = Mlp(inputs=300, hidden=(400,), outputs=2)
    xavier = model.planned(init="xavier").initial_weights(0)
    assert np.abs(xavier["0.weight"]).max() == pytest.approx(np.sqrt(6 / 700), rel=1e-3)
    assert np.abs(xavier["0.bias"]).max() == pytest.approx(np.sqrt(6 / 401), rel=2e-2)
    normal = model.planned(init="truncated_normal").initial_weights(0)
    assert np.abs(normal["0.weight"]).max() <= 0.08
    assert normal["0.weight"].std() == pytest.approx(0.04 * 0.8796, rel=1e-2)  # cut at 2σ
    assert set(normal["0.bias"]) == {np.float32(0.1)}
    assert not normal["2.bias"].any()
