"""Look for ways in which training can have reached a prior, unpaid."""

import logging
from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from torch import Tensor, nn

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.networks.inspection import stochastic_names
from genbounds.networks.modules import as_array
from genbounds.networks.network import Checkpoint, barely_moved

log = logging.getLogger(__name__)

COPY_FIRST = (
    "state_dict() shares its memory with the model, so take copy.deepcopy(model.state_dict()) "
    "before training."
)


def _arrays_under(value: Any, name: str, seen: set[int]) -> Iterator[tuple[str, Tensor | Array]]:
    """In containers and attributes at any depth, each once."""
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
    """The arrays that it holds and that its ``state_dict`` does not."""
    saved = module.state_dict(keep_vars=True)
    found = _arrays_under(module, "", set(map(id, saved.values())))
    return {name: as_array(value) for name, value in found}


def check_own_memory(model: nn.Module, initial: Any) -> None:
    """Both may hold the same frozen parameter, as that does not train."""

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
    same = {k for k in architecture.parameter_names() if np.array_equal(final[k], initial[k])}
    if barely_moved(final, initial, architecture.parameter_names()):
        raise GenboundsError(
            f"The initial weights equal the trained ones, up to rounding. {COPY_FIRST}"
        )
    # A bias before a normalisation has no gradient, and so proves nothing.
    if idle := [
        k for k in stochastic_names(architecture.module()) if k in same and final[k].ndim > 1
    ]:
        log.warning(f"{idle[0]} is the same in initial. If it was trained on x, no bound holds.")
