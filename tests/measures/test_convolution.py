"""The norms of convolutions, against the explicit matrices of their linear maps."""

import numpy as np
import pytest
from library_support import (
    CNN,
    CNN_INPUTS,
    UNROLLED_CNN,
    bound_row,
    matrix_of,
    norms_of,
    shaken,
    unrolled,
)

from genbounds.measures.convolution import operator_norm_bound
from genbounds.networks.layers import Convolution


def norm_bound(kernel, side, stride):
    outputs, channels, *size = kernel.shape
    layer = Convolution("", False, (channels, side, side), outputs, tuple(size), stride)
    return operator_norm_bound(layer, kernel)


@pytest.mark.parametrize("seed", range(30))
def test_the_operator_norm_is_never_underestimated(seed):
    rng = np.random.default_rng(seed)
    outputs, channels, size, stride = rng.integers(1, 5, 4)
    side = size + rng.integers(8)
    kernel = rng.normal(seed % 2, 1, (outputs, channels, size, size))
    exact = np.linalg.norm(matrix_of(kernel, (side, side), stride), 2)
    assert norm_bound(kernel, side, stride) >= exact * (1 - 1e-12)


def test_fault_10_the_bound_is_close_and_the_flattened_kernel_is_too_small():
    kernel = np.random.default_rng(0).normal(1, 1, (4, 1, 5, 5))
    exact = np.linalg.norm(matrix_of(kernel, (28, 28), 2), 2)
    assert np.linalg.norm(kernel.reshape(4, -1), 2) < exact / 1.5
    assert exact <= norm_bound(kernel, 28, 2) <= 1.05 * exact


def test_norms_are_those_of_the_matrices_and_spectral_ones_no_less():
    final, initial = shaken(1), shaken(2)
    found = norms_of(CNN, final, initial, CNN_INPUTS)
    exact = norms_of(UNROLLED_CNN, unrolled(final), unrolled(initial), CNN_INPUTS)
    assert found.path_norm == pytest.approx(exact.path_norm)
    pairs = zip([*found.matrices, *found.affine], [*exact.matrices, *exact.affine], strict=True)
    for ours, theirs in pairs:
        for name, value in vars(theirs).items():
            if "spectral" in name:
                assert value * (1 - 1e-12) <= getattr(ours, name) < 2 * value
            else:
                assert getattr(ours, name) == pytest.approx(value)
    row = bound_row("vc_dimension", found, found=np.ones(50), target=None, delta=None)
    assert row["value"] is None
    assert "convolutions" in row["note"]
