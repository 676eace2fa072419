"""Norms of a convolution as a linear map, which are not those of its flattened kernel."""

import math
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from genbounds.core.arrays import Array
from genbounds.networks.layers import Convolution


def operator_norm_bound(layer: Convolution, kernel: Array) -> float:
    """An upper bound on the spectral norm of the layer's map, with this kernel.

    With the input's stride² phases as channels, the stride is 1, and the map is a submatrix of a
    circular convolution. Its singular values are those of the kernel's Fourier transform at each
    frequency: Sedghi, Gupta and Long (2019), Theorem 6, arXiv:1805.10408.
    """
    stride = layer.stride
    grid = [math.ceil(side / stride) for side in layer.input_shape[1:]]
    starts = product(*(range(min(stride, size)) for size in layer.kernel))
    phases = [kernel[:, :, down::stride, across::stride] for down, across in starts]
    spectra = np.hstack([np.fft.rfft2(phase.astype(np.float64), grid) for phase in phases])
    return float(np.linalg.svd(spectra.transpose(2, 3, 0, 1), compute_uv=False).max())


def convolved(layer: Convolution, kernel: Array, signal: Array) -> Array:
    """The convolution of one flat signal, flat again."""
    windows = sliding_window_view(signal.reshape(layer.input_shape), layer.kernel, axis=(1, 2))
    windows = windows[:, :: layer.stride, :: layer.stride]
    return np.asarray(np.einsum("ocuv,cijuv->oij", kernel, windows).ravel())
