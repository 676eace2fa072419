"""Runs a recorded module, operation by operation, with none of the code that defined it."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from genbounds.core.arrays import Array, Weights, chunks
from genbounds.core.errors import GenboundsError
from genbounds.core.program import Program

NOT_ARITHMETIC = {"from_file", "save", "_print", "warn"}
KINDS = (torch.dtype, torch.layout, torch.memory_format)


def _function(name: str) -> Callable[..., Any]:
    if name == "getitem":
        return operator.getitem
    library, function, overload = name.split(".")
    if library != "aten" or function in NOT_ARITHMETIC or overload.startswith("__"):
        raise GenboundsError(f"its program calls {name}, which is no arithmetic")
    found: Callable[..., Any] = getattr(getattr(torch.ops.aten, function), overload)
    return found


def _value(stored: Any, variables: dict[str, Any]) -> Any:
    match stored:
        case list():
            return [_value(item, variables) for item in stored]
        case {"variable": name}:
            return variables[name]
        case {"float": text}:
            return float(text)
        case {"torch": "cpu"}:
            return torch.device("cpu")
        case {"torch": name} if isinstance(kind := getattr(torch, name), KINDS):
            return kind
    return stored


class Machine:
    def __init__(self, program: Program) -> None:
        self._program, self.rows = program, program.batch_shape[0]
        self._dtype = _value({"torch": program.dtype}, {})
        self._functions = [_function(name) for _, name, _, _ in program.operations]

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.tensor(array, dtype=self._dtype if array.dtype.kind == "f" else None)

    @torch.no_grad()
    def _batch(self, weights: Weights, x: Array) -> Array:
        program = self._program
        arrays = {variable: weights[name] for variable, name in program.inputs.items()}
        variables: dict[str, Any] = {k: self._tensor(a) for k, a in arrays.items()}
        variables |= {k: torch.tensor(a) for k, a in program.constants.items()}
        variables["x"] = self._tensor(np.resize(x.astype(float), program.batch_shape))
        for function, (name, _, args, kwargs) in zip(
            self._functions, program.operations, strict=True
        ):
            named = {key: _value(value, variables) for key, value in kwargs.items()}
            variables[name] = function(*_value(args, variables), **named)
        return np.asarray(variables[program.output][: len(x)].double().numpy())

    def logits(self, weights: Weights, x: Array) -> Array:
        return np.vstack([self._batch(weights, x[rows]) for rows in chunks(len(x), self.rows)])
