"""A user's own ``torch.nn.Module``, which a config names as ``file.py:name``."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from genbounds.core.arrays import Answers, Shape
from genbounds.core.errors import GenboundsError
from genbounds.core.hub import note_backbones
from genbounds.core.usercode import UserObject, accepted
from genbounds.networks.module_architecture import ModuleArchitecture

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, kw_only=True)
class OwnModel(UserObject, ModuleArchitecture):
    name: str = "own"
    inputs: int
    outputs: int
    args: dict[str, Any] = field(default_factory=dict)
    shape: Shape | None = None
    """This is the shape of one input, unless the module takes flat rows."""
    answers: Answers = "classes"
    takes_tokens: bool = False
    dtype: str = "float32"
    """It gets its inputs in this type, if it accepts that."""

    @property
    def input_shape(self) -> Shape:
        return self.shape or (self.inputs,)

    def module(self) -> "nn.Module":
        from torch import nn

        from genbounds.core.torch_state import ignoring_seeds, seeded_generators
        from genbounds.networks.adapting import adapted

        with seeded_generators(), ignoring_seeds():
            make = self.load()
        with seeded_generators(), self.reporting_errors():
            sizes = accepted(make, inputs=self.inputs, outputs=self.outputs)
            if self.shape:
                sizes |= accepted(make, shape=self.shape)
            module = make(**sizes | self.args)
            if not isinstance(module, nn.Module) or not list(module.parameters()):
                raise GenboundsError(
                    f"{self.path}:{self.object} must give a torch.nn.Module with parameters."
                )
            note_backbones(module)
            x = np.zeros((2, *self.input_shape), self.dtype)
            return adapted(module, x, self.answers, self.takes_tokens)
