"""Compute an affine map's norms in float64. A convolution counts as its linear map, whose norms
are not those of its flattened kernel. Only its spectral norm is inexact."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from genbounds.core.arrays import Array
from genbounds.networks.layers import Convolution, Dense
from genbounds.networks.steps import Diagonal, Learned


@dataclass(frozen=True)
class LayerNorms:
    """These are the norms of a matrix W (outputs × inputs) that started as Z. A convolution counts
    as the matrix of its linear map, and its spectral norms are upper bounds."""

    inputs: int
    outputs: int
    spectral: float
    frobenius: float
    distance: float
    """This is ‖W − Z‖_F."""
    distance_21: float
    """This is the sum, over output units, of the ℓ₂ norm of their row of W − Z."""
    initial_spectral: float


def spectral_norm(matrix: Array) -> float:
    """Compute it exactly from the smaller Gram matrix, as a power iteration would underestimate."""
    matrix = np.asarray(matrix, np.float64)
    gram = matrix @ matrix.T if len(matrix) <= matrix.shape[1] else matrix.T @ matrix
    return math.sqrt(max(np.linalg.eigvalsh(gram)[-1], 0.0))


def matrix_norms(final: Array, initial: Array) -> LayerNorms:
    row_distances = np.linalg.norm(np.subtract(final, initial, dtype=np.float64), axis=1)
    return LayerNorms(
        inputs=final.shape[1],
        outputs=final.shape[0],
        spectral=spectral_norm(final),
        frobenius=math.sqrt(np.einsum("ij,ij->", final, final, dtype=np.float64)),
        distance=float(np.linalg.norm(row_distances)),
        distance_21=float(row_distances.sum()),
        initial_spectral=spectral_norm(initial),
    )


def affine_matrix(weight: Array, bias: Array | None, is_last: bool) -> Array:
    """Turn the bias into the weights of a constant unit, which a hidden layer passes on."""
    outputs, inputs = weight.shape
    matrix = np.zeros((outputs if is_last else outputs + 1, inputs + 1), weight.dtype)
    matrix[:outputs, :inputs] = weight
    matrix[:outputs, inputs] = 0 if bias is None else bias
    matrix[outputs:, inputs] = 1
    return matrix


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


def applied(layer: Dense | Convolution | Diagonal, weight: Array, signal: Array) -> Array:
    """Apply the layer's linear map with these weights to one flat signal."""
    match layer:
        case Convolution():
            return convolved(layer, weight, signal)
        case Diagonal():
            return np.asarray(np.repeat(weight, layer.positions) * signal)
        case Dense():
            return np.asarray(weight @ signal)


def operator_norm(layer: Dense | Convolution | Diagonal, weight: Array) -> float:
    """Return the spectral norm of the layer's map, or for a convolution an upper bound on it."""
    if isinstance(layer, Convolution):
        return operator_norm_bound(layer, weight)
    return spectral_norm(weight) if isinstance(layer, Dense) else float(np.abs(weight).max())


def _shared_weight_norms(now: Learned, before: Learned) -> tuple[LayerNorms, LayerNorms]:
    """Find a convolution's or a diagonal's norms, without and with its bias. Its matrix repeats
    each weight at many positions, and is too large to write out."""
    layer = now.layer

    def row_squares(weight: Array) -> Array:
        return applied(layer, np.square(weight, dtype=np.float64), np.ones(layer.inputs))

    def bias_column(step: Learned) -> Array:
        bias = np.zeros(len(step.weight)) if step.bias is None else step.bias.astype(np.float64)
        return np.repeat(bias, layer.positions)

    squares = row_squares(now.weight).sum()
    operator_norms = [operator_norm(layer, step.weight) for step in (now, before)]
    moved = row_squares(np.subtract(now.weight, before.weight, dtype=np.float64))

    def norms(bias: Array, initial_bias: Array, constant: int) -> LayerNorms:
        row_distances = np.sqrt(moved + (bias - initial_bias) ** 2)
        return LayerNorms(
            inputs=layer.inputs + constant,
            outputs=layer.outputs + constant,
            spectral=math.sqrt(operator_norms[0] ** 2 + bias @ bias + constant),
            frobenius=math.sqrt(squares + bias @ bias + constant),
            distance=float(np.linalg.norm(row_distances)),
            distance_21=float(row_distances.sum()),
            initial_spectral=math.sqrt(
                operator_norms[1] ** 2 + initial_bias @ initial_bias + constant
            ),
        )

    no_bias = np.zeros(layer.outputs)
    return norms(no_bias, no_bias, 0), norms(bias_column(now), bias_column(before), 1)


def step_norms(now: Learned, before: Learned, affine: bool, is_last: bool) -> list[LayerNorms]:
    """Return the norms without the bias and then, if ``affine``, as a linear map of (x, 1)."""
    if not isinstance(now.layer, Dense):
        return list(_shared_weight_norms(now, before)[: 2 if affine else 1])
    found = [matrix_norms(now.weight, before.weight)]
    if affine:
        found.append(
            matrix_norms(*(affine_matrix(k.weight, k.bias, is_last) for k in (now, before)))
        )
    return found
