"""The norms of a trained network, in float64. All are exact but a convolution's spectral norm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from genbounds.core.arrays import Array, Examples, Weights
from genbounds.core.errors import NotCovered
from genbounds.measures.convolution import convolved, operator_norm_bound
from genbounds.networks.layers import Convolution, Layer
from genbounds.networks.network import Checkpoint


@dataclass(frozen=True)
class LayerNorms:
    """Of a matrix W (outputs × inputs) that started as Z. A convolution counts as the matrix of
    its linear map, and its spectral norms are upper bounds."""

    inputs: int
    outputs: int
    spectral: float
    frobenius: float
    distance: float
    """‖W − Z‖_F."""
    distance_21: float
    """The sum, over output units, of the ℓ₂ norm of their row of W − Z."""
    initial_spectral: float


@dataclass(frozen=True)
class Norms:
    """Everything about a network and its training inputs that the built-in bounds need."""

    m: int
    largest_input: float
    """B = max ‖x‖."""
    inputs_frobenius: float
    parameters: int
    distance_from_init: float
    """Over all parameters, biases included."""
    uncovered: str = ""
    """Why the model is not a ReLU chain, in which case the rest is empty."""
    matrices: Sequence[LayerNorms] = ()
    affine: Sequence[LayerNorms] = ()
    """Of the bias-free network that computes the same on inputs (x, 1), if there are biases."""
    biases: Sequence[int] = ()
    path_norm: float = 0.0
    convolutional: bool = False

    def layers(self) -> Sequence[LayerNorms]:
        if self.uncovered:
            raise NotCovered(self.uncovered)
        return self.matrices


def spectral_norm(matrix: Array) -> float:
    """From the smaller Gram matrix; a power iteration would underestimate it."""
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


def convolution_norms(
    layer: Convolution, final: Weights, initial: Weights, affine: bool
) -> LayerNorms:
    """Each row of the map's matrix holds one channel's whole kernel, once for each position.

    ``affine`` adds the biases as a column, and a row that passes the constant on.
    """
    constant = 1 if affine else 0

    def bias_column(weights: Weights) -> Array:
        if affine and layer.has_bias:
            return weights[layer.bias_name].astype(np.float64)
        return np.zeros(layer.channels)

    def spectral(weights: Weights) -> float:
        extra = layer.positions * (bias_column(weights) ** 2).sum() + constant
        return math.sqrt(operator_norm_bound(layer, weights[layer.weight_name]) ** 2 + extra)

    now, before = (
        np.column_stack([w[layer.weight_name].reshape(layer.channels, -1), bias_column(w)])
        for w in (final, initial)
    )
    row_distances = np.linalg.norm(now - before, axis=1)
    return LayerNorms(
        inputs=layer.inputs + constant,
        outputs=layer.outputs + constant,
        spectral=spectral(final),
        frobenius=math.sqrt(layer.positions * (now**2).sum() + constant),
        distance=math.sqrt(layer.positions * (row_distances**2).sum()),
        distance_21=layer.positions * float(row_distances.sum()),
        initial_spectral=spectral(initial),
    )


def affine_matrix(layer: Layer, weights: Weights, is_last: bool) -> Array:
    """The bias becomes the weights of a constant unit, which a hidden layer passes on."""
    weight, bias = layer.arrays(weights)
    outputs, inputs = weight.shape
    matrix = np.zeros((outputs if is_last else outputs + 1, inputs + 1), weight.dtype)
    matrix[:outputs, :inputs] = weight
    matrix[:outputs, inputs] = 0 if bias is None else bias
    matrix[outputs:, inputs] = 1
    return matrix


def chain_norms(
    layers: Sequence[Layer], final: Weights, initial: Weights, affine: bool
) -> list[LayerNorms]:
    found = []
    for layer in layers:
        if isinstance(layer, Convolution):
            found.append(convolution_norms(layer, final, initial, affine))
        elif affine:
            matrices = (affine_matrix(layer, w, layer is layers[-1]) for w in (final, initial))
            found.append(matrix_norms(*matrices))
        else:
            found.append(matrix_norms(final[layer.weight_name], initial[layer.weight_name]))
    return found


def path_norm(layers: Sequence[Layer], weights: Weights) -> float:
    """The root of the sum, over input-to-output paths, of the product of squared weights."""
    totals = np.ones(layers[0].inputs)
    for layer in layers:
        squares = np.square(weights[layer.weight_name], dtype=np.float64)
        if isinstance(layer, Convolution):
            totals = convolved(layer, squares, totals)
        else:
            totals = squares @ totals
    return math.sqrt(totals.sum())


def other_layers(spectral: Sequence[float]) -> list[float]:
    """∏ sⱼ over j ≠ k, for each k, without dividing by a norm that may be zero."""
    return [math.prod([*spectral[:k], *spectral[k + 1 :]]) for k in range(len(spectral))]


def spectral_complexity(spectral: Sequence[float], distances_21: Sequence[float]) -> float:
    """∏ sₖ · (Σ (bₖ/sₖ)^(2/3))^(3/2): equation 1.2 of arXiv:1706.08498.

    >>> round(spectral_complexity([1, 1], [8, 0]), 9)
    8.0
    """
    pairs = zip(distances_21, other_layers(spectral), strict=True)
    return math.pow(sum(math.pow(b * rest, 2 / 3) for b, rest in pairs), 3 / 2)


def distance(first: Weights, second: Weights, names: Sequence[str]) -> float:
    parts = (np.subtract(first[name], second[name], dtype=np.float64) for name in names)
    return math.sqrt(sum(float(np.vdot(part, part)) for part in parts))


def measure_norms(checkpoint: Checkpoint, sample: Examples) -> Norms:
    architecture = checkpoint.network.architecture
    final, initial = checkpoint.network.weights, checkpoint.initial
    names = architecture.parameter_names()
    squares = np.einsum("ij,ij->i", sample.flat, sample.flat, dtype=np.float64)
    of_any_model = Norms(
        m=len(sample.y),
        largest_input=math.sqrt(squares.max()),
        inputs_frobenius=math.sqrt(squares.sum()),
        parameters=sum(final[name].size for name in names),
        distance_from_init=distance(final, initial, names),
    )
    try:
        layers = architecture.layers()
    except NotCovered as reason:
        return replace(of_any_model, uncovered=str(reason))
    biases = [layer.weight_shape[0] if layer.has_bias else 0 for layer in layers]
    return replace(
        of_any_model,
        matrices=chain_norms(layers, final, initial, affine=False),
        affine=chain_norms(layers, final, initial, affine=True) if any(biases) else (),
        biases=biases,
        path_norm=path_norm(layers, final),
        convolutional=any(isinstance(layer, Convolution) for layer in layers),
    )
