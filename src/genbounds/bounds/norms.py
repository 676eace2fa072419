"""The norms of a trained network, in float64. All are exact but a convolution's spectral norm."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from genbounds.arrays import Array, Spec, Weights
from genbounds.bounds.convolution import convolved, operator_norm_bound
from genbounds.errors import NotCovered
from genbounds.models.convolution import input_side, output_side
from genbounds.models.dense import Layer, Structure, layers_of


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

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Spec) -> "Norms":
        layers = {name: [LayerNorms(**v) for v in saved[name]] for name in ("matrices", "affine")}
        return cls(**{**saved, **layers})


def spectral_norm(matrix: Array) -> float:
    """From the smaller Gram matrix; a power iteration would underestimate it."""
    matrix = np.asarray(matrix, np.float64)
    gram = matrix @ matrix.T if len(matrix) <= matrix.shape[1] else matrix.T @ matrix
    return math.sqrt(max(np.linalg.eigvalsh(gram)[-1], 0.0))


def layer_norms(final: Array, initial: Array) -> LayerNorms:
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
    final: Layer, initial: Layer, inputs: int, stride: int, affine: bool
) -> LayerNorms:
    """Each row of the map's matrix holds one channel's whole kernel, once for each position.

    ``affine`` adds the biases as a column, and a row that passes the constant on.
    """
    outputs, channels, size, _ = final.weight.shape
    side = input_side(inputs, channels)
    positions = output_side(side, size, stride) ** 2

    def column(layer: Layer) -> Array:
        return (
            layer.bias.astype(np.float64)
            if affine and layer.bias is not None
            else np.zeros(outputs)
        )

    def spectral(layer: Layer) -> float:
        extra = positions * (column(layer) ** 2).sum() + affine
        return math.sqrt(operator_norm_bound(layer.weight, side, stride) ** 2 + extra)

    now, before = (
        np.column_stack([k.weight.reshape(outputs, -1), column(k)]) for k in (final, initial)
    )
    row_distances = np.linalg.norm(now - before, axis=1)
    return LayerNorms(
        inputs=inputs + affine,
        outputs=outputs * positions + affine,
        spectral=spectral(final),
        frobenius=math.sqrt(positions * (now**2).sum() + affine),
        distance=math.sqrt(positions * (row_distances**2).sum()),
        distance_21=positions * float(row_distances.sum()),
        initial_spectral=spectral(initial),
    )


def chain_norms(
    now: Sequence[Layer], before: Sequence[Layer], inputs: int, stride: int, affine: bool
) -> list[LayerNorms]:
    found = []
    while now[0].weight.ndim == 4:
        found.append(convolution_norms(now[0], before[0], inputs, stride, affine))
        now, before, inputs = now[1:], before[1:], found[-1].outputs - affine
    matrices = (
        affine_matrices(k) if affine else [layer.weight for layer in k] for k in (now, before)
    )
    return [*found, *map(layer_norms, *matrices)]


def affine_matrices(layers: Sequence[Layer]) -> list[Array]:
    """Each bias becomes the weights of a constant unit, which every hidden layer passes on."""
    matrices = []
    for index, (weight, bias) in enumerate(layers):
        outputs, inputs = weight.shape
        matrix = np.zeros((outputs + (index + 1 < len(layers)), inputs + 1), weight.dtype)
        matrix[:outputs, :inputs] = weight
        matrix[:outputs, inputs] = 0 if bias is None else bias
        matrix[outputs:, inputs] = 1
        matrices.append(matrix)
    return matrices


def path_norm(layers: Sequence[Layer], inputs: int, stride: int) -> float:
    """The root of the sum, over input-to-output paths, of the product of squared weights."""
    totals = np.ones(inputs)
    for weight, _ in layers:
        squares = np.square(weight, dtype=np.float64)
        totals = convolved(squares, totals, stride) if weight.ndim == 4 else squares @ totals
    return math.sqrt(totals.sum())


def distance(first: Weights, second: Weights, names: Sequence[str]) -> float:
    parts = (np.subtract(first[name], second[name], dtype=np.float64) for name in names)
    return math.sqrt(sum(float(np.vdot(part, part)) for part in parts))


def measure_norms(final: Weights, initial: Weights, structure: Structure, x: Array) -> Norms:
    flat = x.reshape(len(x), -1)
    squares = np.einsum("ij,ij->i", flat, flat, dtype=np.float64)
    chain: dict[str, Any] = {"uncovered": structure.uncovered}
    if not structure.uncovered:
        now, before = (layers_of(weights, structure.layers) for weights in (final, initial))
        biases = [0 if layer.bias is None else len(layer.bias) for layer in now]
        geometry = (flat.shape[1], structure.stride)
        chain = {
            "matrices": chain_norms(now, before, *geometry, affine=False),
            "biases": biases,
            "path_norm": path_norm(now, *geometry),
            "convolutional": now[0].weight.ndim == 4,
        }
        if any(biases):
            chain["affine"] = chain_norms(now, before, *geometry, affine=True)
    return Norms(
        m=len(x),
        largest_input=math.sqrt(squares.max()),
        inputs_frobenius=math.sqrt(squares.sum()),
        parameters=sum(final[name].size for name in structure.parameters),
        distance_from_init=distance(final, initial, structure.parameters),
        **chain,
    )
