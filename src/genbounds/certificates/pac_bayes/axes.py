"""Fit a layer's posterior along the principal axes of its inputs.

Noise then can be small in the few directions in which the data varies, at a small price in KL. The
prior has one variance for the whole matrix, so it looks the same along any axes, and only the
posterior depends on the data.
"""

import numpy as np

from genbounds.certificates.pac_bayes.gaussian import Gaussian
from genbounds.core.arrays import Array, Examples, Weights, chunks

ROWS_AT_ONCE = 4096


def principal_axes(x: Array) -> Array:
    """The eigenvectors of Σ xxᵀ, as columns."""
    x = x.reshape(len(x), -1)
    largest = max(float(x.max()), -float(x.min())) or 1.0
    moments = np.zeros((x.shape[1], x.shape[1]))
    for rows in chunks(len(x), ROWS_AT_ONCE):
        part = np.asarray(x[rows] / largest, np.float32)
        moments += part.T @ part
    return np.asarray(np.linalg.eigh(moments)[1], np.float32)


def times(array: Array, matrix: Array) -> Array:
    """Each unit's incoming weights, which a kernel holds in three axes, times the matrix."""
    return np.asarray(array.reshape(len(array), -1) @ matrix).reshape(array.shape)


def rotated(weights: Weights, basis: Weights) -> Weights:
    return weights | {name: weights[name] @ axes for name, axes in basis.items()}


def rotated_inputs(examples: Examples, basis: Weights) -> Examples:
    if not basis:
        return examples
    (axes,) = basis.values()
    return Examples(examples.flat @ axes, examples.y)


def rotated_back(posterior: Gaussian, centre: Weights, basis: Weights) -> Gaussian:
    """Only the shift is rotated, as rounding the centre could cost much under a narrow prior."""
    means = {
        name: centre[name] + (posterior.mean[name] - centre[name] @ axes) @ axes.T
        for name, axes in basis.items()
    }
    return Gaussian(posterior.mean | means, posterior.variance, basis)
