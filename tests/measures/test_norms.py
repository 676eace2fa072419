import numpy as np
import pytest
from library_support import norms_of

from genbounds.measures.layer_norms import spectral_norm
from genbounds.networks.mlp import Mlp


def test_fault_10_the_21_norm_sums_over_output_units():
    final = {"0.weight": np.array([[3.0, 4.0], [0.0, 0.0]])}
    model = Mlp(inputs=2, hidden=(), outputs=2, bias=False)
    norms = norms_of(model, final, {"0.weight": np.zeros((2, 2))}, np.eye(2))
    assert norms.matrices[0].distance_21 == 5  # by input unit it would be 7


def test_the_spectral_norm_is_exact_where_a_power_iteration_is_slow():
    rng = np.random.default_rng(0)
    u, v = (np.linalg.qr(rng.standard_normal((n, 50)))[0] for n in (200, 50))
    matrix = u * np.linspace(3, 2.99, 50) @ v
    assert spectral_norm(matrix) == pytest.approx(3, rel=1e-12)
    assert spectral_norm(matrix.T) == pytest.approx(3, rel=1e-12)
