"""A user's own ``torch.nn.Module``, which a config names as ``file.py:name``."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from genbounds.core.arrays import Predictor, Shape, Weights
from genbounds.core.errors import GenboundsError
from genbounds.core.streams import torch_seed
from genbounds.core.usercode import UserObject, accepted
from genbounds.networks.layers import Layer

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, kw_only=True)
class OwnModel(UserObject):
    """Planning makes one too, so each method loads torch for itself."""

    name: str = "own"
    inputs: int
    outputs: int
    args: dict[str, Any] = field(default_factory=dict)

    @property
    def input_shape(self) -> Shape:
        return (self.inputs,)

    def module(self) -> "nn.Module":
        from torch import nn

        make = self.load()
        with self.reporting_errors():
            sizes = accepted(make, inputs=self.inputs, outputs=self.outputs)
            module = make(**sizes | self.args)
        if not isinstance(module, nn.Module) or not list(module.parameters()):
            raise GenboundsError(
                f"{self.path}:{self.object} must give a torch.nn.Module with parameters."
            )
        return module

    def initial_weights(self, seed: int) -> Weights:
        import torch

        from genbounds.networks.modules import predict, weights_of

        torch.manual_seed(torch_seed(seed, "initialise"))
        module = self.module()
        with self.reporting_errors():
            logits = predict(module, torch.zeros(2, *self.input_shape))
        if logits.shape[1] != self.outputs:
            raise GenboundsError(
                f"{self.path}:{self.object} gives {logits.shape[1]} outputs for an example, and "
                f"this data and loss need {self.outputs}. Change the model's last layer."
            )
        return weights_of(module)

    def parameter_names(self) -> list[str]:
        return [name for name, _ in self.module().named_parameters()]

    def layers(self) -> list[Layer]:
        from genbounds.networks.tracing import describe

        return describe(self.module(), self.input_shape)

    def predictor(self, weights: Weights, device: str) -> Predictor:
        from genbounds.networks.modules import load, predict

        return partial(predict, load(self.module(), weights, device))
