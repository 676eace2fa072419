"""Hand inputs to a module in the form that it takes: a tensor, or tensors by keyword."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from genbounds.core.arrays import NO_TOKEN, Answers, Array, as_numbers

Inputs = Any
"""A batch is one tensor, or a dict of tensors where an input has several named parts."""
USAGE = "_genbounds_usage"
MASK = "attention_mask"
MANY_PARAMETERS = 2_000_000


@dataclass(frozen=True)
class Usage:
    """How a module is called, and what its outputs mean. Our copy of a module carries one."""

    answers: Answers = "classes"
    dtype: np.dtype[Any] | None = None
    """It takes inputs of this type, unless they are floats."""
    takes_tokens: bool = False
    """If so, an input is a row of token ids that ``NO_TOKEN`` pads."""
    takes_mask: bool = False
    trims: bool = False
    """If so, the padding that all rows of a batch share is cut off."""
    gives_probabilities: bool = False
    """This is set where no softmax or sigmoid at its very end shows so."""
    vocabulary: int = 0


def usage_of(module: Any) -> Usage:
    usage: Usage = vars(module).get(USAGE, Usage())
    return usage


def with_usage(module: nn.Module, usage: Usage) -> nn.Module:
    vars(module)[USAGE] = usage
    return module


def is_costly(module: nn.Module) -> bool:
    """A large model of sequences uses each weight for each token, so checks give it fewer rows."""
    return usage_of(module).trims and sum(p.numel() for p in module.parameters()) > MANY_PARAMETERS


def as_input(module: nn.Module, x: Array | Tensor, copy: bool = True) -> Inputs:
    """Move a batch to the module's device, and its floats to the module's precision.

    It is copied by default, as a model may change its input in place.
    """
    like, dtype = next(module.parameters(), torch.zeros(())), usage_of(module).dtype

    def moved(part: Array | Tensor, is_float: bool) -> Tensor:
        tensor = part if isinstance(part, Tensor) else torch.from_numpy(np.ascontiguousarray(part))
        return tensor.to(like.device, like.dtype if is_float else None, copy=copy)

    if dtype is None:
        return moved(x, is_float=True)
    if not dtype.names:
        return in_own_dtype(module, moved(x, is_float=False))
    records = np.asarray(x)
    records = records if records.dtype.names else records.astype(dtype)
    parts = {name: records[name].astype(dtype[name].base) for name in dtype.names}
    return {name: moved(part, part.dtype.kind == "f") for name, part in parts.items()}


def in_own_dtype(module: Any, x: Inputs) -> Inputs:
    """Cast a tensor for a module that takes whole numbers, which a table stores as floats."""
    if (dtype := usage_of(module).dtype) is None or dtype.names:
        return x
    return x.to(torch.from_numpy(np.empty(0, dtype)).dtype)


def _filled_columns(mask: Tensor) -> slice:
    filled = mask.any(dim=0).nonzero().flatten().tolist() or [0]
    return slice(filled[0], filled[-1] + 1)


def arguments_for(module: Any, x: Inputs) -> tuple[tuple[Tensor, ...], dict[str, Tensor]]:
    """A recorded program has fixed shapes, so nothing is trimmed while one is recorded."""
    usage, x = usage_of(module), in_own_dtype(module, x)
    trims = usage.trims and not torch.compiler.is_exporting()
    if usage.takes_tokens:
        x = x[:, : _filled_columns(x != NO_TOKEN).stop] if trims else x
        padding = getattr(getattr(module, "config", None), "pad_token_id", None) or 0
        mask = {MASK: (x != NO_TOKEN).long()} if usage.takes_mask else {}
        return (x.long().where(x != NO_TOKEN, padding),), mask
    if not isinstance(x, dict):
        return (x,), {}
    if trims:
        kept, shape = _filled_columns(x[MASK]), x[MASK].shape
        x = {name: k[:, kept].contiguous() if k.shape[:2] == shape else k for name, k in x.items()}
    return (), x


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
    if (dtype := usage_of(module).dtype) is None or not dtype.names:
        return numbers
    empty = np.zeros(1, dtype)
    parts = numbers.split([as_numbers(empty[name]).size for name in dtype.names], dim=1)
    likes = as_input(module, empty).items()
    pairs = zip(likes, parts, strict=True)
    return {name: part.reshape(-1, *like.shape[1:]).to(like.dtype) for (name, like), part in pairs}
