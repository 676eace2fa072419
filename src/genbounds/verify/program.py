"""Runs a recorded module, operation by operation, with none of the code that defined it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from genbounds.core.arrays import Array, Weights, chunks
from genbounds.core.errors import GenboundsError
from genbounds.core.program import Program
from genbounds.verify.operators import operator_named

KINDS = (torch.dtype, torch.layout, torch.memory_format)
MOST_ROWS, MOST_NUMBERS = 1024, 2**29  # These limit a batch and one result.


def _value(stored: Any, variables: dict[str, Any], device: str) -> Any:
    match stored:
        case list():
            return [_value(item, variables, device) for item in stored]
        case {"variable": name}:
            return variables[name]
        case {"float": text}:
            return float(text)
        case {"torch": "cpu"}:
            return torch.device(device)
        case {"torch": str(name)} if isinstance(kind := vars(torch).get(name), KINDS):
            return kind
        case dict():
            raise GenboundsError(f"its program has the argument {stored}")
    return stored


def _holds_tensor(value: Any) -> bool:
    return (
        any(map(_holds_tensor, value))
        if isinstance(value, list | tuple)
        else torch.is_tensor(value)
    )


def _tensors(result: Any) -> Iterator[torch.Tensor]:
    for part in result if isinstance(result, tuple | list) else [result]:
        if not isinstance(part, torch.Tensor | None):
            raise GenboundsError("its program computes something that is no tensor")
        yield from () if part is None else [part]


class Machine:
    def __init__(self, program: Program) -> None:
        self._program, self.rows = program, program.batch_shape[0]
        if not 0 < self.rows <= MOST_ROWS:
            raise GenboundsError(f"its program takes batches of {self.rows} rows")
        self._dtype = _value({"torch": program.dtype}, {}, "cpu")
        self._functions = [operator_named(name) for _, name, _, _ in program.operations]
        self._has_rehearsed = False

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.tensor(array, dtype=self._dtype if array.dtype.kind == "f" else None)

    def run(self, weights: Mapping[str, torch.Tensor], x: torch.Tensor) -> torch.Tensor:
        """Compute the outputs of one whole batch."""
        program = self._program
        variables = {variable: weights[name] for variable, name in program.inputs.items()}
        variables |= {k: torch.tensor(a, device=x.device) for k, a in program.constants.items()}
        variables["x"] = x.reshape(program.batch_shape).to(self._dtype)
        return self._run(variables, str(x.device))

    def _run(self, variables: dict[str, Any], device: str) -> torch.Tensor:
        for function, (name, _, args, kwargs) in zip(
            self._functions, self._program.operations, strict=True
        ):
            named = {key: _value(value, variables, device) for key, value in kwargs.items()}
            given = _value(args, variables, device)
            if "device" in named or not _holds_tensor([given, [*named.values()]]):
                named["device"] = device  # Otherwise it would make its tensor on the CPU.
            variables[name] = function(*given, **named)
            if any(part.numel() > MOST_NUMBERS for part in _tensors(variables[name])):
                raise GenboundsError(f"in its program, {name} is too large")
        output: torch.Tensor = variables[self._program.output]
        return output

    def rehearse(self, weights: Weights) -> None:
        """Run on shapes alone, so that wrong arguments and huge results take no memory."""
        shapes = {k: self._tensor(weights[k]).to("meta") for k in self._program.inputs.values()}
        try:
            self.run(shapes, torch.empty(self._program.batch_shape, device="meta"))
        except NotImplementedError as error:
            raise GenboundsError(
                f"the sizes in its program depend on the data ({error})"
            ) from error
        self._has_rehearsed = True

    @torch.no_grad()
    def batch(self, weights: Weights, x: Array) -> torch.Tensor:
        program = self._program
        if math.prod(program.batch_shape[1:]) != x[0].size:
            raise GenboundsError("its program takes inputs of another size")
        if not self._has_rehearsed:
            self.rehearse(weights)
        tensors = {name: self._tensor(weights[name]) for name in program.inputs.values()}
        filled = torch.tensor(np.resize(np.asarray(x, float), program.batch_shape))
        return self.run(tensors, filled)[: len(x)].double()

    def logits(self, weights: Weights, x: Array) -> Array:
        return np.vstack(
            [self.batch(weights, x[rows]).numpy() for rows in chunks(len(x), self.rows)]
        )
