import math

import numpy as np
from library_support import bound_row, measured_mlp

from genbounds.measures import terms
from genbounds.measures.guarantee import bartlett_guarantee, on_grid
from genbounds.measures.layer_norms import affine_matrix
from genbounds.networks.dense import Affine, affine_maps, forward
from genbounds.networks.mlp import Mlp


def test_the_guarantee_covers_biases_through_an_equal_network_without_them():
    final, _, x, _ = measured_mlp([4, 6])
    layers = Mlp(inputs=5, hidden=(4, 6), outputs=3).layers()
    plain = [
        Affine(affine_matrix(*layer.arrays(final), layer is layers[-1]), None) for layer in layers
    ]
    expected = forward(affine_maps(layers, final), x)
    np.testing.assert_allclose(forward(plain, np.c_[x, np.ones(9)]), expected)


def test_the_grid_rounds_up_and_its_shares_sum_to_less_than_one():
    points = dict(on_grid(value) for value in np.geomspace(1e-12, 1e12, 5000))
    assert sum(math.exp(-nats) for nats in points.values()) < 0.75
    assert all(value <= on_grid(value)[0] <= 1.101 * value for value in (1e-3, 1, 1.1, 77))


def test_the_guarantee_is_the_fixed_norm_lemma_plus_the_price_of_the_grid():
    _, _, x, norms = measured_mlp([7], bias=False, m=500)
    complexity = np.linalg.norm(x) * terms.bartlett17(norms)
    lemma = 0.1 + 8 / 500 + 72 * math.log(14) * math.log(500) * complexity / (2 * 500)
    lemma += 3 * math.sqrt(math.log(2 / 0.05) / 1000)
    assert lemma < bartlett_guarantee(norms, 2, 0.1, 0.05) < 1.1**3 * lemma + 1
    assert bound_row("bartlett17", norms, "median", with_guarantee=False)["guarantee"] is None
