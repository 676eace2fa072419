"""The ReLU network of any depth. Its module is Sequential(Linear, ReLU, Linear, ...)."""

from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from genbounds.core.arrays import Array, Weights
from genbounds.core.settings import Count, problem
from genbounds.core.streams import stream
from genbounds.networks.chain import TrainedChain
from genbounds.networks.dense import Affine, named_weights
from genbounds.networks.layers import Dense, Layer

NORMAL_SCALE = 0.04
FIRST_BIAS = 0.1


class Mlp(TrainedChain):
    """A ReLU network of any depth."""

    name: Literal["mlp"] = "mlp"
    hidden: list[Count] = Field([1000])
    """The width of each hidden layer. `[]` gives a linear classifier."""
    bias: bool | Literal["output"] = True
    """Whether layers have biases. With `output`, only the last layer has one."""
    init: Literal["xavier", "truncated_normal", "zeros"] = "xavier"
    """Nagarajan and Kolter's initialisation, Dziugaite and Roy's, or zeros for a linear one."""

    @model_validator(mode="after")
    def _trainable(self) -> Self:
        if self.init == "zeros" and self.hidden:
            raise problem("hidden layers of zeros never learn. Use xavier, or hidden: [].", "init")
        return self

    def layers(self) -> list[Layer]:
        sizes = pairwise([self.inputs, *self.hidden, self.outputs])
        biases = [*(self.bias is True for _ in self.hidden), bool(self.bias)]
        return [Dense(f"{2 * depth}.", biases[depth], *size) for depth, size in enumerate(sizes)]

    def initial_weights(self, seed: int) -> Weights:
        layers, maps = self.layers(), []
        for depth, layer in enumerate(layers):
            inputs, outputs, rng = layer.inputs, layer.outputs, stream(seed, "initialise", depth)
            if self.init == "xavier":
                weight = rng.uniform(-1, 1, (outputs, inputs)) * np.sqrt(6 / (inputs + outputs))
                bias = rng.uniform(-1, 1, outputs) * np.sqrt(6 / (1 + outputs))
            elif self.init == "zeros":
                weight, bias = np.zeros((outputs, inputs)), np.zeros(outputs)
            else:
                weight = NORMAL_SCALE * _normal_within_two_sigma(rng, (outputs, inputs))
                bias = np.full(outputs, 0.0 if depth else FIRST_BIAS)
            maps.append(Affine(weight, bias))
        return named_weights(layers, maps)


def _normal_within_two_sigma(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    values = rng.standard_normal(shape)
    while (outside := np.abs(values) > 2).any():
        values[outside] = rng.standard_normal(outside.sum())
    return values
