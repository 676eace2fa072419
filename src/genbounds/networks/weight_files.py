"""Read a user's file of weights without running any pickled code."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from genbounds.core.arrays import Weights
from genbounds.core.errors import GenboundsError
from genbounds.networks.modules import as_array
from genbounds.networks.weight_paths import weight_paths

CONTAINERS = ("state_dict", "model_state_dict", "model_state", "model", "net", "network", "weights")
WRAPPERS = {"module", "_orig_mod", "_module"}  # DataParallel, torch.compile and Opacus add these.
MAX_LISTED, MAX_DEPTH = 4, 3
REMEDY = "Save them with torch.save(model.state_dict(), path), or as .safetensors."
CHOOSE = "Name one as model.state in a study, or in Python pass that one alone."


class _Inert(dict[Any, Any]):
    """This replaces each class or function that a pickle names and torch does not allow."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def _unpickled(path: Path) -> Any:
    try:
        return torch.load(path, "cpu", weights_only=True)
    except Exception:  # The file may hold a Namespace or a NumPy score beside the weights.
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    with torch.serialization.safe_globals([(type("Inert", (_Inert,), {}), name) for name in names]):
        return torch.load(path, "cpu", weights_only=True)


def _content(path: Path) -> Any:
    try:
        if path.suffix.lower() == ".safetensors":
            from safetensors.torch import load_file

            return load_file(path)
        return _unpickled(path)
    except Exception as error:  # Each reader and each kind of damage raises its own exception.
        raise GenboundsError(
            f"{path} is damaged, or its weights cannot be read without running its code "
            f"({type(error).__name__}). {REMEDY}"
        ) from error


def read_weights(path: Path, state: str = "") -> Weights:
    """``path`` may be a model's folder, or the index of its shards."""
    weights: Weights = {}
    for file in (file for file in weight_paths(path) if file.suffix != ".json"):
        weights |= arrays_in(_content(file), str(path), state)
    if not weights:
        raise GenboundsError(
            f"{path} holds no state_dict. A whole pickled model is never run. {REMEDY}"
        )
    return weights


def _sets_in(content: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Weights]]:
    """Yield each mapping's arrays after the keys that lead to it, with the usual keys first."""
    if not isinstance(content, Mapping) or len(keys) > MAX_DEPTH:
        return
    named = {name: value for name, value in content.items() if isinstance(name, str)}
    for key in CONTAINERS:
        yield from _sets_in(named.get(key), (*keys, key))
    if arrays := {k: as_array(v) for k, v in named.items() if isinstance(v, Tensor | np.ndarray)}:
        yield keys, arrays
    for key in (key for key in named if key not in CONTAINERS):
        yield from _sets_in(named[key], (*keys, key))


def arrays_in(content: Any, source: str, state: str = "") -> Weights:
    """Extract the arrays of a ``state_dict``, or of a checkpoint that contains one.

    Where it has several for the same model, such as a moving average, ``state`` must choose.
    """
    sets = {".".join(keys): arrays for keys, arrays in _sets_in(content)}
    if not sets or (state and state in sets):
        return sets.get(state, {})
    usual = [name for name in sets if {*name.split(".")} <= {*CONTAINERS}]
    first = usual[0] if usual else max(sets, key=lambda name: len(sets[name]))
    own = {bare(name): array for name, array in sets[first].items()}

    def is_rival(arrays: Weights) -> bool:
        """It may lack the buffers, and a wrapper may have put a prefix before either's names."""
        pairs = [(own[k], array) for n, array in arrays.items() for k in _alike(bare(n), own)]
        pairs = [pair for pair in pairs if pair[0].shape == pair[1].shape]
        is_whole = 2 * sum(k.size for k, _ in pairs) > sum(k.size for k in own.values())
        return is_whole and not all(np.array_equal(*pair, equal_nan=True) for pair in pairs)

    if rivals := [name for name, arrays in sets.items() if name != first and is_rival(arrays)]:
        raise GenboundsError(
            f"{source} has several sets of weights: {listed([first, *rivals])}. {CHOOSE}"
        )
    return sets[first]


def _alike(name: str, names: Collection[str]) -> list[str]:
    forms = (name, name.partition(".")[2], *(f"{prefix}.{name}" for prefix in CONTAINERS))
    return [form for form in forms if form in names][:1]


def bare(name: str) -> str:
    return ".".join(part for part in name.split(".") if part not in WRAPPERS)


def listed(names: Collection[str]) -> str:
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    return ", ".join(sorted(names)[:MAX_LISTED]) + more
