"""The two things that get passed around: a network, and a checkpoint of its training.

Weights are NumPy arrays, and torch is loaded only where a module is needed, so that small jobs
start quickly.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np

from genbounds.core.arrays import Predictor, Shape, Weights
from genbounds.networks.layers import Layer
from genbounds.networks.steps import Step

if TYPE_CHECKING:
    from torch import nn

Status = Literal["converged", "max_epochs", "diverged"]


class Architecture(Protocol):
    """A network without its weights."""

    @property
    def name(self) -> str: ...

    @property
    def input_shape(self) -> Shape:
        """The module takes one example in this shape."""

    def initial_weights(self, seed: int) -> Weights:
        """They depend on no data."""

    def parameter_names(self) -> list[str]:
        """List the entries of the ``state_dict`` that train."""

    def layers(self) -> list[Layer]:
        """Describe the network as a ReLU chain, or raise NotCovered with the reason."""

    def steps(self, weights: Weights) -> list[Step]:
        """List what it computes with these weights, or raise NotCovered for an unknown step."""

    def module(self) -> "nn.Module":
        """Build a new module, whose weights may be anything."""

    def predictor(self, weights: Weights, device: str) -> Predictor:
        """The predictor takes inputs of ``input_shape``."""


@dataclass(frozen=True)
class InitialisationSettings:
    seed: int


@dataclass(frozen=True)
class Snapshot:
    epoch: int


@dataclass(frozen=True)
class Network:
    architecture: Architecture
    weights: Weights

    def with_weights(self, weights: Weights) -> "Network":
        return Network(self.architecture, weights)

    def module(self, device: str = "cpu") -> "nn.Module":
        from genbounds.networks.modules import load

        return load(self.architecture.module(), self.weights, device)

    def predictor(self, device: str = "cpu") -> Predictor:
        """Predict in evaluation mode, from inputs in any shape that has the right size."""
        predict = self.architecture.predictor(self.weights, device)
        return lambda x: predict(x.reshape(len(x), *self.architecture.input_shape))


@dataclass(frozen=True)
class Checkpoint:
    """A trained network, where it started, and what is known of its training."""

    network: Network
    initial: Weights
    """These are empty if the network was trained elsewhere, and they were not kept."""
    status: Status = "converged"
    epochs: int = 0
    curve: Weights = field(default_factory=dict)
    """Each column of the learning curve has an entry for each epoch."""
    snapshots: Mapping[int, Weights] = field(default_factory=dict)
    """These are the weights after some epochs, by epoch."""
    trainer: str = ""

    @property
    def diverged(self) -> bool:
        return self.status == "diverged"


def barely_moved(final: Weights, initial: Weights, names: Iterable[str]) -> bool:
    """Tell whether the weights differ only by a cast to half precision or a trace of noise."""
    return all(np.allclose(initial[name], final[name], rtol=2**-8, atol=1e-5) for name in names)
