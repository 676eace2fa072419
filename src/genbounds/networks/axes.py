"""The principal axes of a layer's inputs, along which a distribution over its weights can lie.

Noise then can be small in the few directions in which the data varies, at a small price in KL. A
prior with one variance for the whole matrix looks the same along any axes, so only the posterior
depends on the data.
"""

import numpy as np

from genbounds.core.arrays import Array, Examples, Weights, chunks

ROWS_AT_ONCE = 4096
MAX_PRINCIPAL_INPUTS = 8192  # The basis is a square matrix of this side.


def principal_axes(x: Array) -> Array:
    """Return the eigenvectors of Σ xxᵀ, as columns."""
    x = x.reshape(len(x), -1)
    largest = max(float(x.max()), -float(x.min())) or 1.0
    moments = np.zeros((x.shape[1], x.shape[1]))
    for rows in chunks(len(x), ROWS_AT_ONCE):
        part = np.asarray(x[rows] / largest, np.float32)
        moments += part.T @ part
    return np.asarray(np.linalg.eigh(moments)[1], np.float32)


def times(array: Array, matrix: Array) -> Array:
    """Multiply each unit's incoming weights, which a kernel holds in three axes, by the matrix."""
    return np.asarray(array.reshape(len(array), -1) @ matrix).reshape(array.shape)


def rotated(weights: Weights, basis: Weights) -> Weights:
    return weights | {name: weights[name] @ axes for name, axes in basis.items()}


def rotated_inputs(examples: Examples, basis: Weights) -> Examples:
    if not basis:
        return examples
    (axes,) = basis.values()
    return Examples(examples.flat @ axes, examples.y)
