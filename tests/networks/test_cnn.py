import numpy as np
import pytest
from library_support import CNN, CNN_INPUTS, UNROLLED_CNN, perturbed, unrolled
from support import plan_of, tiny

from genbounds.networks.dense import affine_maps, forward
from genbounds.networks.layers import parameter_count
from genbounds.pipeline.settings.messages import ConfigError


def test_the_network_is_its_chain_of_matrices():
    weights = perturbed(1)
    expected = forward(affine_maps(UNROLLED_CNN.layers(), unrolled(weights)), CNN_INPUTS)
    np.testing.assert_allclose(CNN.predictor(weights, "cpu")(CNN_INPUTS), expected, atol=1e-4)
    assert parameter_count(CNN.layers()) == sum(array.size for array in weights.values())


@pytest.mark.parametrize(
    ("pixels", "analyses", "words"),
    [
        (6, {}, "6 numbers of an example make no square"),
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
