"""The norms of convolutions, against the explicit matrices of their linear maps."""

import numpy as np
import pytest
import torch
from library_support import (
    CNN,
    CNN_INPUTS,
    UNROLLED_CNN,
    bound_row,
    matrix_of,
    norms_of,
    perturbed,
    unrolled,
)

from genbounds.measures.layer_norms import convolved, operator_norm_bound
from genbounds.networks.layers import Convolution
from genbounds.networks.tracing import steps_of


def norm_bound(kernel, side, stride):
    outputs, channels, *size = kernel.shape
    layer = Convolution("", False, (channels, side, side), outputs, tuple(size), stride)
    return operator_norm_bound(layer, kernel)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("seed", range(120))
def test_the_operator_norm_is_never_underestimated(seed):
    rng, _ = np.random.default_rng(seed), torch.manual_seed(seed)
    groups, outputs, channels = rng.integers(1, 4, 3).tolist()
    kernel, stride, dilation = (tuple(rng.integers(1, top, 2).tolist()) for top in (5, 4, 3))
    padding = tuple(rng.integers(4, size=2).tolist())
    stride, padding = (1, "same") if seed % 10 == 0 else (stride, padding)
    sides = [(k - 1) * d + 1 + int(rng.integers(6)) for k, d in zip(kernel, dilation, strict=True)]
    sizes = (groups * channels, groups * outputs, kernel, stride, padding, dilation, groups)
    module = torch.nn.Conv2d(*sizes, bias=False).double().requires_grad_(False)
    module.weight += seed % 2
    shape = (groups * channels, *sides)
    units = torch.eye(np.prod(shape), dtype=torch.float64).reshape(-1, *shape)
    matrix = module(units).flatten(1).T.numpy()

    (step,) = steps_of(module, shape)
    assert operator_norm_bound(step.layer, step.weight) >= np.linalg.norm(matrix, 2) * (1 - 1e-12)
    signal = rng.normal(size=matrix.shape[1])
    np.testing.assert_allclose(
        convolved(step.layer, step.weight, signal), matrix @ signal, atol=1e-9
    )


def test_fault_10_the_bound_is_close_and_the_flattened_kernel_is_too_small():
    kernel = np.random.default_rng(0).normal(1, 1, (4, 1, 5, 5))
    exact = np.linalg.norm(matrix_of(kernel, (28, 28), 2), 2)
    assert np.linalg.norm(kernel.reshape(4, -1), 2) < exact / 1.5
    assert exact <= norm_bound(kernel, 28, 2) <= 1.05 * exact


def test_norms_are_those_of_the_matrices_and_spectral_ones_no_less():
    final, initial = perturbed(1), perturbed(2)
    found = norms_of(CNN, final, initial, CNN_INPUTS)
    exact = norms_of(UNROLLED_CNN, unrolled(final), unrolled(initial), CNN_INPUTS)
    assert found.path_norm == pytest.approx(exact.path_norm)
    pairs = zip(*([*k.matrices, *k.bias_free.matrices] for k in (found, exact)), strict=True)
    for ours, theirs in pairs:
        for name, value in vars(theirs).items():
            if "spectral" in name:
                assert value * (1 - 1e-12) <= getattr(ours, name) < 2 * value
            else:
                assert getattr(ours, name) == pytest.approx(value)
    row = bound_row("vc_dimension", found, found=np.ones(50), target=None)
    assert row["value"] is None
    assert "convolutions" in row["note"]
