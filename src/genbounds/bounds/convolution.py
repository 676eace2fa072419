"""Norms of a convolution as a linear map, which are not those of its flattened kernel."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from genbounds.arrays import Array
from genbounds.models.convolution import input_side


def operator_norm_bound(kernel: Array, side: int, stride: int) -> float:
    """An upper bound, for a kernel (out × in × k × k) on side × side maps with no padding.

    With the input's stride² phases as channels, the stride is 1, and the map is a submatrix of a
    circular convolution. Its singular values are those of the kernel's Fourier transform at each
    frequency (Sedghi, Gupta and Long, 2019).
    """
    grid = math.ceil(side / stride)
    starts = range(min(stride, kernel.shape[-1]))
    phases = [kernel[:, :, down::stride, across::stride] for down in starts for across in starts]
    spectra = np.hstack([np.fft.rfft2(phase.astype(np.float64), (grid, grid)) for phase in phases])
    return float(np.linalg.svd(spectra.transpose(2, 3, 0, 1), compute_uv=False).max())


def convolved(kernel: Array, signal: Array, stride: int) -> Array:
    """The convolution of one flat signal, flat again."""
    _, channels, size, _ = kernel.shape
    side = input_side(len(signal), channels)
    windows = sliding_window_view(signal.reshape(channels, side, side), (size, size), axis=(1, 2))
    return np.asarray(np.einsum("ocuv,cijuv->oij", kernel, windows[:, ::stride, ::stride]).ravel())
