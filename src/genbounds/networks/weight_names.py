"""Match saved weights to a module's own names, wherever torch, transformers or PEFT would."""

import copy
import json
import logging
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from genbounds.core.arrays import Weights
from genbounds.core.errors import GenboundsError
from genbounds.networks.modules import as_evaluated, weights_of
from genbounds.networks.network import Network
from genbounds.networks.weight_files import CHOOSE, bare, listed, read_weights
from genbounds.networks.weight_paths import ADAPTER_CONFIG, weight_paths

log = logging.getLogger(__name__)

COUNTER = "num_batches_tracked"
SCALING = ("r", "lora_alpha", "use_rslora", "use_dora", "alpha_pattern")
"""With other values of these, an adapter's weights would compute something else."""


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


def _with_own_prefix(weights: Weights, names: Collection[str], source: str, state: str) -> Weights:
    """Drop a wrapper's prefix such as ``model.``, or add a body's such as ``bert.``."""
    needed = [name for name in names if not name.endswith(COUNTER)]
    first = next(iter(needed), "")
    prefixes = {name.removesuffix(first) for name in weights if name.endswith(f".{first}")}
    prefixes = {p for p in prefixes if all(p + name in weights for name in needed)}
    if len(prefixes := {f"{state}."} & prefixes or prefixes) > 1:
        several = listed([prefix[:-1] for prefix in prefixes])
        raise GenboundsError(f"{source} has several such models: {several}. {CHOOSE}")
    for prefix in prefixes:
        return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
    starts = (
        name[: end + 1]
        for name in names
        for end, k in enumerate(name)
        if k == "." and name[end + 1 :] in weights
    )
    likely = [prefix for prefix, count in Counter(starts).items() if 2 * count > len(weights) > 2]
    return {likely[0] + k: v for k, v in weights.items()} if len(likely) == 1 else weights


def _as_transformers_loads(weights: Weights, module: Any, keeps_others: bool) -> Weights:
    """Its models rename what earlier versions and other heads saved."""
    tensors = {name: torch.tensor(array) for name, array in weights.items()}
    options = {"ignore_mismatched_sizes": True, "output_loading_info": True}
    with suppress(TypeError, ValueError, RuntimeError):  # A subclass may need other arguments.
        config = copy.deepcopy(module.config)
        model, report = type(module).from_pretrained(
            None, config=config, state_dict=tensors, **options
        )
        drawn = {*report["missing_keys"], *(k[0] for k in report["mismatched_keys"])}
        others = dict.fromkeys(report["unexpected_keys"] if keeps_others else (), np.empty(0))
        found = {k: array for k, array in weights_of(model).items() if k not in drawn}
        return found | others if 2 * len(found) > len(weights) else weights
    return weights


def renamed(
    given: Weights, module: nn.Module, source: str, state: str = "", partial: bool = False
) -> Weights:
    """Rename the weights to the module's names. If ``partial``, another head may be dropped."""
    own = module.state_dict(keep_vars=True)
    names = {bare(name): name for name in own}
    weights = _effective({bare(name): array for name, array in given.items()}, names)
    if not names.keys() & weights.keys():
        weights = _with_own_prefix(weights, names, source, state)
    weights = {names.get(name, name): array for name, array in weights.items()}
    if hasattr(type(module), "base_model_prefix") and weights.keys() != own.keys():
        weights = _as_transformers_loads(weights, module, keeps_others=not partial)
    # A module may make for itself the buffers that its earlier versions saved.
    made = {name for name, _ in module.named_buffers()} - own.keys()
    weights = {name: array for name, array in weights.items() if name not in made}
    counters = {name: np.zeros((), np.int64) for name in own if name.endswith(COUNTER)}
    # A file may keep a tied weight under one of its names only.
    by_tensor = {id(own[name]): weights[name] for name in own.keys() & weights.keys()}
    tied = {k: by_tensor[id(tensor)] for k, tensor in own.items() if id(tensor) in by_tensor}
    return (counters if tied else {}) | tied | weights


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


def _with_adapter(adapter: Weights, settings: Path, module: Any) -> Weights:
    saved = json.loads(settings.read_bytes())
    if not hasattr(module, "peft_config"):
        raise GenboundsError(
            f"{settings.parent} holds an adapter, and the model has none. Set model.lora as in its "
            f"{ADAPTER_CONFIG}."
        )
    from peft import get_peft_model_state_dict, set_peft_model_state_dict

    for name in saved.keys() & SCALING:
        if saved[name] != (own := getattr(module.active_peft_config, name, None)):
            raise GenboundsError(
                f"{settings} has {name} = {saved[name]}, and the model has {own}. Set model.lora "
                "as it is there."
            )
    wanted = get_peft_model_state_dict(module, save_embedding_layers=False)
    check_fit(
        adapter, {name: np.empty(k.shape) for name, k in wanted.items()}, str(settings.parent)
    )
    set_peft_model_state_dict(module, {k: torch.tensor(array) for k, array in adapter.items()})
    return weights_of(module)


def weights_from(path: Path, network: Network, partial: bool = False, state: str = "") -> Weights:
    """Read weights for the network. If ``partial``, it keeps its own where the file has none."""
    given, module, own = read_weights(path, state), network.module(), network.weights
    if (settings := weight_paths(path)[-1]).name == ADAPTER_CONFIG:
        return _with_adapter(given, settings, module)
    weights = renamed(given, module, str(path), state, partial)
    fitting = {k: v for k, v in weights.items() if k in own and v.shape == own[k].shape}
    if partial and fitting and (weights.keys() <= own.keys() or weights.keys() >= own.keys()):
        if kept := own.keys() - fitting.keys():
            log.warning(f"{path} has no fitting {listed(kept)}, so the seed draws them.")
        weights = own | fitting
    check_fit(weights, own, str(path))
    return as_evaluated(module, {name: weights[name].astype(own[name].dtype) for name in own})
