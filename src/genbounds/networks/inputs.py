"""Hand inputs to a module in the form that it takes: a tensor, or tensors by keyword."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from genbounds.core.arrays import Array, as_numbers

Inputs = Any
"""A batch is one tensor, or a dict of tensors where an input has several named parts."""
DTYPE = "_genbounds_input_dtype"
"""Under this attribute, our copy of a module notes the NumPy dtype of inputs that are no floats."""
KEEPS_ACTIVATION = "_genbounds_keeps_activation"
"""With this attribute, a last sigmoid or tanh belongs to its answer, as in a regression."""


def as_input(module: nn.Module, x: Array | Tensor, copy: bool = True) -> Inputs:
    """Move a batch to the module's device, and its floats to the module's precision.

    It is copied by default, as a model may change its input in place.
    """
    like, dtype = next(module.parameters(), torch.zeros(())), getattr(module, DTYPE, None)

    def moved(part: Array | Tensor, is_float: bool) -> Tensor:
        tensor = part if isinstance(part, Tensor) else torch.from_numpy(np.ascontiguousarray(part))
        return tensor.to(like.device, like.dtype if is_float else None, copy=copy)

    if dtype is None:
        return moved(x, is_float=True)
    if not dtype.names:
        return in_own_dtype(module, moved(x, is_float=False))
    records = np.asarray(x).astype(dtype, copy=False)
    return {k: moved(records[k].copy(), records[k].dtype.kind == "f") for k in dtype.names}


def in_own_dtype(module: Any, x: Inputs) -> Inputs:
    """Cast a tensor for a module that takes whole numbers, which a table stores as floats."""
    if (dtype := getattr(module, DTYPE, None)) is None or dtype.names:
        return x
    return x.to(torch.from_numpy(np.empty(0, dtype)).dtype)


def rows_of(x: Inputs, rows: Any) -> Inputs:
    return {name: part[rows] for name, part in x.items()} if isinstance(x, dict) else x[rows]


def row_count(x: Inputs) -> int:
    return len(next(iter(x.values())) if isinstance(x, dict) else x)


def as_given(x: Array, as_tensors: bool) -> Any:
    """Copy a batch for a user's function, in the types in which the user gave the inputs."""
    if x.dtype.names:
        return {name: as_given(x[name].copy(), as_tensors) for name in x.dtype.names}
    return torch.tensor(x) if as_tensors else np.array(x)


def from_numbers(module: nn.Module, numbers: Tensor) -> Inputs:
    """Undo ``as_numbers`` in torch operations, which an audit can record and run again."""
    if (dtype := getattr(module, DTYPE, None)) is None or not dtype.names:
        return numbers
    empty = np.zeros(1, dtype)
    parts = numbers.split([as_numbers(empty[name]).size for name in dtype.names], dim=1)
    likes = as_input(module, empty).items()
    pairs = zip(likes, parts, strict=True)
    return {name: part.reshape(-1, *like.shape[1:]).to(like.dtype) for (name, like), part in pairs}


@torch.no_grad()
def adapted(module: nn.Module, x: Array) -> nn.Module:
    """Run the module once, which gives lazy layers their sizes and shows which dtype it takes.

    It gets the dtype of ``x`` if it accepts that, or else floats, or else indices.
    """
    x = np.zeros((2, *x.shape[1:]), x.dtype)  # A layer may initialise itself from its first batch.
    own = [] if x.dtype.kind == "f" else [x.dtype]
    errors = []
    for dtype in own if x.dtype.names else [*own, None, np.dtype(np.int64)]:
        vars(module)[DTYPE] = dtype
        batch = as_input(module, x)
        try:
            module.eval()(**batch) if x.dtype.names else module.eval()(batch)
        except RuntimeError as error:
            errors.append(error)
        else:
            return module
    raise errors[-2:][0]  # The error for floats is the one that explains most.
