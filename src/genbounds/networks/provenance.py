"""Look for ways in which the training data can have leaked into a prior."""

from collections.abc import Iterator, Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from genbounds.core.arrays import Array, Shape
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.networks.calling import call
from genbounds.networks.inputs import as_input
from genbounds.networks.inspection import stochastic_names
from genbounds.networks.modules import as_array
from genbounds.networks.network import Checkpoint, barely_moved

COPY_FIRST = (
    "state_dict() shares its memory with the model, so take copy.deepcopy(model.state_dict()) "
    "before training."
)


def _arrays_under(value: Any, name: str, seen: set[int]) -> Iterator[tuple[str, Tensor | Array]]:
    """Yield each array in containers and attributes at any depth, once."""
    if id(value) in seen or isinstance(value, type | ModuleType | FunctionType):
        return
    seen.add(id(value))
    if isinstance(value, Tensor | np.ndarray):
        yield name.lstrip("."), value
        return
    entries: list[tuple[Any, Any]] = [*getattr(value, "__dict__", {}).items()]
    if isinstance(value, nn.Module):
        own = [*value.named_parameters(recurse=False), *value.named_buffers(recurse=False)]
        entries = [*own, *value.named_children(), *entries]
    elif isinstance(value, Mapping):
        entries += value.items()
    elif isinstance(value, list | tuple):
        entries += enumerate(value)
    for key, entry in entries:
        yield from _arrays_under(entry, f"{name}.{key}", seen)


def outside_state(module: nn.Module) -> dict[str, Array]:
    """Return the arrays that the module holds outside its ``state_dict``."""
    saved = module.state_dict(keep_vars=True)
    found = _arrays_under(module, "", set(map(id, saved.values())))
    return {name: as_array(value) for name, value in found}


class _Operands(TorchFunctionMode):
    """This records every tensor that any operation is given."""

    def __init__(self) -> None:
        super().__init__()
        self.tensors: list[Tensor] = []

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        given = [*args, *(kwargs or {}).values()]
        given += [item for items in given if isinstance(items, list | tuple) for item in items]
        self.tensors += [value for value in given if isinstance(value, Tensor)]
        return func(*args, **kwargs or {})


def check_self_contained(copied: nn.Module, original: nn.Module, shape: Shape) -> None:
    """Refuse a copy that still uses the original's weights, as it can through a closure or hook."""

    def memory(tensor: Tensor) -> int:
        return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else 0

    with torch.no_grad(), _Operands() as used:
        call(copied.eval(), as_input(copied, torch.ones(2, *shape)), drop_activation=False)
    own = {id(array) for _, array in _arrays_under(copied, "", set())}
    theirs = set(map(memory, [*original.parameters(), *original.buffers()])) - {0}
    for tensor in used.tensors:
        if id(tensor) not in own and (isinstance(tensor, nn.Parameter) or memory(tensor) in theirs):
            raise NotCovered(
                "A copy of the model still computes with weights outside it, which no bound pays "
                "for. That happens where forward or a hook is a function that refers to a "
                "network. Define forward in the class, and make each network a submodule."
            )


def check_own_memory(model: nn.Module, initial: Any) -> None:
    """Refuse initial weights that share memory with the model, unless those are frozen."""

    def address(array: Tensor | Array) -> int:
        return array.ctypes.data if isinstance(array, np.ndarray) else array.data_ptr()

    given = {address(array) for _, array in _arrays_under(initial, "", set())} - {0}
    training = [(name, model.get_parameter(name)) for name in stochastic_names(model)]
    for name, tensor in [*training, *model.named_buffers()]:
        if address(tensor) in given:
            raise GenboundsError(f"initial holds the model's own {name}, and no copy. {COPY_FIRST}")


def check_moved(checkpoint: Checkpoint) -> None:
    if not (initial := checkpoint.initial):
        return
    final, architecture = checkpoint.network.weights, checkpoint.network.architecture
    if barely_moved(final, initial, architecture.parameter_names()):
        raise GenboundsError(
            f"The initial weights equal the trained ones, up to rounding. {COPY_FIRST}"
        )
