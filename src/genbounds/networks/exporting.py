"""Record what a module computes as a ``Program``."""

import io
import logging
import math
import operator
import warnings
from contextlib import redirect_stderr
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, fx, nn

from genbounds.core.arrays import as_numbers
from genbounds.core.program import Program
from genbounds.networks.calling import call, token_logits
from genbounds.networks.inputs import from_numbers, usage_of
from genbounds.networks.modules import as_array, rows_for
from genbounds.networks.network import Network

log = logging.getLogger(__name__)

ROWS = 32


def _logits(module: nn.Module, x: Any, weights: dict[str, Tensor]) -> Tensor:
    """A language model gives all its logits, so that an audit can take the softmax itself."""
    if usage_of(module).answers == "tokens":
        return token_logits(module, x, weights)
    return call(module, x, weights).logits


class OfWeights(nn.Module):
    """It takes a module's arrays as arguments, so that they are inputs of the recorded graph."""

    def __init__(self, module: nn.Module, names: list[str]) -> None:
        super().__init__()
        # The module hides in these functions, so that export does not take it for a submodule.
        self._logits, self._inputs = partial(_logits, module), partial(from_numbers, module)
        self._names = names

    def forward(self, x: Tensor, arrays: list[Tensor]) -> Tensor:
        return self._logits(self._inputs(x), dict(zip(self._names, arrays, strict=True)))


def _as_json(value: Any) -> Any:
    match value:
        case fx.Node():
            return {"variable": value.name}
        case list() | tuple():
            return list(map(_as_json, value))
        case torch.device():
            return {"torch": "cpu"}
        case torch.dtype() | torch.layout() | torch.memory_format():
            return {"torch": str(value).removeprefix("torch.")}
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
    raise ValueError(f"it has an argument of the type {type(value).__name__}")


def _program(network: Network) -> Program:
    module = network.module().eval()
    named = dict([*module.named_parameters(), *module.named_buffers()])
    state = {name: tensor.detach() for name, tensor in named.items() if name in network.weights}
    one = network.architecture.input_shape
    rows = max(2, min(ROWS, rows_for(module, math.prod(one))))
    zeros = np.zeros((rows, *one), usage_of(module).dtype)
    shape = as_numbers(zeros).shape if zeros.dtype.names else zeros.shape
    x = torch.zeros(shape).to(next(module.parameters()))
    exported = torch.export.export(OfWeights(module, list(state)), (x, list(state.values())))
    signature, operations = exported.graph_signature, []
    for node in exported.graph.nodes:
        if node.op != "call_function" or "assert" in str(node.target):
            continue
        name = "getitem" if node.target is operator.getitem else str(node.target)
        if name != "getitem" and not name.startswith("aten."):
            raise ValueError(f"it uses {name}, which is none of torch's basic operations")
        named_arguments = {key: _as_json(value) for key, value in node.kwargs.items()}
        operations.append((node.name, name, _as_json(node.args), named_arguments))
    constants = signature.inputs_to_lifted_tensor_constants.items()
    return Program(
        batch_shape=tuple(x.shape),
        dtype=str(x.dtype).removeprefix("torch."),
        inputs=dict(zip(map(str, list(signature.user_inputs)[1:]), state, strict=True)),
        operations=operations,
        output=str(next(iter(signature.user_outputs))),
        constants={variable: as_array(exported.constants[name]) for variable, name in constants},
    )


def program_of(network: Network) -> Program | None:
    """Return None if torch cannot export the module, as when it branches on its input."""
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            return _program(network)
    except Exception as error:  # The certificate stands without a record.
        reason = str(error).strip().partition("\n")[0]
        log.warning(f"The model cannot be recorded, so `verify` will not rerun it: {reason}")
        return None
