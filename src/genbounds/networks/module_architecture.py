"""What all architectures share that are known only as a torch module.

Planning makes these too, so each method loads torch for itself.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from genbounds.core.arrays import Array, Predictor, Shape, Weights
from genbounds.core.streams import torch_seed
from genbounds.networks.layers import Layer
from genbounds.networks.steps import Step

if TYPE_CHECKING:
    from torch import nn

REAL_ROWS = 64


class ModuleArchitecture(ABC):
    @property
    @abstractmethod
    def input_shape(self) -> Shape: ...

    @abstractmethod
    def module(self) -> "nn.Module": ...

    def initial_weights(self, seed: int) -> Weights:
        from genbounds.core.torch_state import seed_all
        from genbounds.networks.modules import weights_of

        seed_all(torch_seed(seed, "initialise"))
        return weights_of(self.module())

    def parameter_names(self) -> list[str]:
        return [name for name, _ in self.module().named_parameters()]

    def layers(self) -> list[Layer]:
        from genbounds.networks.tracing import describe

        return describe(self.module(), self.input_shape)

    def steps(self, weights: Weights) -> list[Step]:
        from genbounds.networks.modules import load
        from genbounds.networks.tracing import steps_of

        return steps_of(load(self.module(), weights, "cpu"), self.input_shape)

    def check_steps(self, weights: Weights, x: Array, steps: Sequence[Step]) -> None:
        from genbounds.networks.modules import load
        from genbounds.networks.tracing import check_described

        x = np.asarray(x[:REAL_ROWS]).reshape(-1, *self.input_shape)
        logits = self.predictor(weights, "cpu")(x)
        check_described(load(self.module(), weights, "cpu"), x, logits, steps)

    def predictor(self, weights: Weights, device: str) -> Predictor:
        from genbounds.networks.modules import load, predict

        return partial(predict, load(self.module(), weights, device))
