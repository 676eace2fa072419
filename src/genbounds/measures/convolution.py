"""Treat a convolution as a linear map, whose norms are not those of its flattened kernel."""

import math
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from genbounds.core.arrays import Array
from genbounds.networks.layers import Convolution


def operator_norm_bound(layer: Convolution, kernel: Array) -> float:
    """Return an upper bound on the spectral norm of the layer's map, with this kernel.

    Groups are the blocks of a diagonal, a dilated kernel is one with zeros in its gaps, and padding
    leaves out columns of the map on the padded input. With that input's phases under the stride as
    channels, the stride is 1, and the map is a submatrix of a circular convolution. Its singular
    values are those of the kernel's Fourier transform at each frequency: Sedghi, Gupta and Long
    (2019), Theorem 6, arXiv:1805.10408.
    """
    down, across = layer.strides
    filled = np.zeros((*kernel.shape[:2], *layer.reach))
    filled[:, :, :: layer.dilation[0], :: layer.dilation[1]] = kernel
    grid = [
        math.ceil(side / by) for side, by in zip(layer.padded_sides, (down, across), strict=True)
    ]
    starts = product(range(min(down, layer.reach[0])), range(min(across, layer.reach[1])))
    phases = [filled[:, :, top::down, left::across] for top, left in starts]
    spectra = np.hstack([np.fft.rfft2(phase, grid) for phase in phases])
    blocks = spectra.reshape(layer.groups, -1, *spectra.shape[1:]).transpose(0, 3, 4, 1, 2)
    return float(np.linalg.svd(blocks, compute_uv=False).max())


def convolved(layer: Convolution, kernel: Array, signal: Array) -> Array:
    """Convolve one flat signal, and flatten the result."""
    (down, across), (rows, columns) = layer.strides, layer.dilation
    padded = np.pad(signal.reshape(layer.input_shape), [(0, 0), *layer.padding])
    windows = sliding_window_view(padded, layer.reach, axis=(1, 2))
    windows = windows[:, ::down, ::across, ::rows, ::columns]
    grouped = (array.reshape(layer.groups, -1, *array.shape[1:]) for array in (kernel, windows))
    return np.asarray(np.einsum("gocuv,gcijuv->goij", *grouped).ravel())
