"""What the built-in ReLU chains share: all but their initial weights follows from their layers."""

from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING

from genbounds.core.arrays import Predictor, Shape, Weights
from genbounds.networks.dense import affine_maps, forward
from genbounds.networks.layers import Dense, Layer, parameter_names
from genbounds.networks.settings import BuiltIn, ModelSettings
from genbounds.networks.steps import Step, chain_steps

if TYPE_CHECKING:
    from torch import nn


class Chain(ModelSettings):
    """Its module takes flat rows."""

    @property
    def input_shape(self) -> Shape:
        return (self.inputs,)

    @abstractmethod
    def layers(self) -> list[Layer]: ...

    def parameter_names(self) -> list[str]:
        return parameter_names(self.layers())

    def steps(self, weights: Weights) -> list[Step]:
        return chain_steps(self.layers(), weights)

    @abstractmethod
    def module(self) -> "nn.Module": ...

    def predictor(self, weights: Weights, device: str) -> Predictor:
        layers = self.layers()
        if device == "cpu" and all(isinstance(layer, Dense) for layer in layers):
            return partial(forward, affine_maps(layers, weights))
        from genbounds.networks.modules import load, predict

        return partial(predict, load(self.module(), weights, device), drop_activation=False)


class TrainedChain(Chain, BuiltIn):
    def module(self) -> "nn.Module":
        from genbounds.networks.modules import sequential

        return sequential(self.layers(), self.dropout)
