import numpy as np
import pytest

from genbounds.training.fast.nonzeros import STRIP, nonzeros, product
from genbounds.training.train import MIN_UNITS


@pytest.mark.parametrize("density", [0, 0.2, 1])
@pytest.mark.parametrize("width", [STRIP, STRIP + 1, MIN_UNITS, 3 * STRIP - 1])
def test_the_product_is_numpys(width, density):
    rng = np.random.default_rng(width)
    x = rng.standard_normal((11, 37), np.float32) * (rng.random((11, 37)) < density)
    for given in (x, x.T):
        dense = rng.standard_normal((given.shape[1], width), np.float32)
        np.testing.assert_allclose(product(nonzeros(given), dense), given @ dense, atol=1e-5)


def test_a_narrower_matrix_is_refused():
    with pytest.raises(ValueError, match="at least"):
        product(nonzeros(np.eye(2, dtype=np.float32)), np.ones((2, STRIP - 1)))
