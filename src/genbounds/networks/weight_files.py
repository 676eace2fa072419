"""Read a user's file of weights without running any pickled code."""

import logging
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from genbounds.core.arrays import Weights
from genbounds.core.errors import GenboundsError
from genbounds.networks.modules import as_array
from genbounds.networks.network import Network

log = logging.getLogger(__name__)

CONTAINERS = ("state_dict", "model_state_dict", "model_state", "model", "net", "network", "weights")
WRAPPERS = {"module", "_orig_mod"}  # DataParallel and torch.compile add these to names.
MAX_LISTED = 4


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


def read_weights(path: Path) -> Weights:
    if not path.is_file():
        raise GenboundsError(f"There is no file {path}. Correct the path.")
    remedy = "Save them with torch.save(model.state_dict(), path), or as .safetensors."
    try:
        if path.suffix.lower() == ".safetensors":
            from safetensors.torch import load_file

            content = load_file(path)
        else:
            content = _unpickled(path)
    except Exception as error:  # Each reader and each kind of damage raises its own exception.
        raise GenboundsError(
            f"{path} is damaged, or its weights cannot be read without running its code "
            f"({type(error).__name__}). {remedy}"
        ) from error
    if not (weights := arrays_in(content)):
        raise GenboundsError(
            f"{path} holds no state_dict. A whole pickled model is never run. {remedy}"
        )
    return weights


def arrays_in(content: Any) -> Weights:
    """Extract the arrays of a ``state_dict``, or of a checkpoint that contains one."""
    if not isinstance(content, Mapping):
        return {}
    for key in CONTAINERS:
        if found := arrays_in(content.get(key)):
            return found
    return {
        name: as_array(value)
        for name, value in content.items()
        if isinstance(name, str) and isinstance(value, Tensor | np.ndarray)
    }


def _bare(name: str) -> str:
    return ".".join(part for part in name.split(".") if part not in WRAPPERS)


def _effective(given: Weights, wanted: Collection[str]) -> Weights:
    """Join the two tensors of a pruned or weight-normalised weight, unless the model has both."""
    weights = dict(given)
    for name in given:
        stem, _, ending = name.rpartition("_")
        if any(name.endswith(own) for own in wanted):
            continue
        if ending == "mask" and f"{stem}_orig" in given:
            weights[stem] = weights.pop(f"{stem}_orig") * weights.pop(name)
        elif ending == "g" and f"{stem}_v" in given:
            length, direction = weights.pop(name), weights.pop(f"{stem}_v")
            axes = [axis for axis in range(direction.ndim) if length.shape[axis : axis + 1] <= (1,)]
            norm = np.sqrt(np.square(direction).sum(tuple(axes), keepdims=True))
            weights[stem] = direction * (length / norm)
    return weights


def renamed(given: Weights, module: nn.Module, source: str) -> Weights:
    """Rename the weights to the module's names, dropping a wrapper's prefix such as ``model.``."""
    own = module.state_dict(keep_vars=True)
    names = {_bare(name): name for name in own}
    weights = _effective({_bare(name): array for name, array in given.items()}, names)
    if not names.keys() & weights.keys():
        first = next(iter(names), "")
        prefixes = {name.removesuffix(first) for name in weights if name.endswith(f".{first}")}
        prefixes = {p for p in prefixes if all(p + name in weights for name in names)}
        if len(prefixes) > 1:
            raise GenboundsError(f"{source} has several such models: {listed(prefixes)}. Save one.")
        for prefix in prefixes:
            weights = {
                k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)
            }
    weights = {names.get(name, name): array for name, array in weights.items()}
    # A file may keep a tied weight under one of its names only.
    by_tensor = {id(own[name]): weights[name] for name in own.keys() & weights.keys()}
    return {
        k: by_tensor[id(tensor)] for k, tensor in own.items() if id(tensor) in by_tensor
    } | weights


def listed(names: Collection[str]) -> str:
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    return ", ".join(sorted(names)[:MAX_LISTED]) + more


def check_fit(weights: Weights, own: Weights, source: str) -> None:
    faults = []
    if missing := own.keys() - weights.keys():
        faults.append(f"has no {listed(missing)}")
    if extra := weights.keys() - own.keys():
        faults.append(f"has {listed(extra)}, which the model has not")
    for name in own:
        if not faults and weights[name].shape != own[name].shape:
            faults.append(f"has {name} in the shape {weights[name].shape}, not {own[name].shape}")
    if faults:
        raise GenboundsError(f"{source} {', and '.join(faults)}. Name the model that it is from.")


def weights_from(path: Path, network: Network, partial: bool = False) -> Weights:
    """Read weights for the network. If ``partial``, it keeps its own where the file has none."""
    weights, own = renamed(read_weights(path), network.module(), str(path)), network.weights
    fitting = {k: v for k, v in weights.items() if k in own and v.shape == own[k].shape}
    if partial and fitting and (weights.keys() <= own.keys() or weights.keys() >= own.keys()):
        if kept := own.keys() - fitting.keys():
            log.warning(f"{path} has no fitting {listed(kept)}, so the seed draws them.")
        weights = own | fitting
    check_fit(weights, own, str(path))
    return {name: weights[name].astype(own[name].dtype) for name in own}
