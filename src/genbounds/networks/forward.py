"""Run a module on the same examples many times, each time with other weights."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from genbounds.core.arrays import Array
from genbounds.core.lazy import is_lazy
from genbounds.networks.calling import call
from genbounds.networks.frozen import FrozenBody, frozen_body
from genbounds.networks.inputs import Inputs, as_input, rows_of


class Forward:
    """It holds the features of a frozen body if there is one. Otherwise it holds the inputs on the
    module's device or, if they are lazy, reads each batch as it is needed."""

    def __init__(self, module: nn.Module, x: Array, body: FrozenBody | None = None) -> None:
        self.module, self.x, self.body = module, x, body
        self._held: Inputs = None
        if body:
            self._held = body.features(x)
        elif not is_lazy(x):
            self._held = as_input(module, x, copy=False)

    @classmethod
    def splitting(cls, module: nn.Module, x: Array, names: Sequence[str], uses: int) -> "Forward":
        """Only the named parameters will change, and ``uses`` inputs will be run in all."""
        return cls(module, x, frozen_body(module, names, x, uses))

    def logits(self, rows: Array | Tensor, weights: dict[str, Tensor]) -> Tensor:
        """Indexing copies the inputs, so a module may change them in place."""
        if self._held is None:
            inputs = as_input(self.module, self.x[torch.as_tensor(rows).cpu().numpy()], copy=False)
        else:
            inputs = rows_of(self._held, torch.as_tensor(rows))
        if self.body:
            return self.body.logits(inputs, weights)
        return call(self.module, inputs, weights).logits
