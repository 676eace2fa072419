"""Fold batch norm into the layer before it, so that norms and noise meet the effective weights."""

import copy
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor, nn

from genbounds.networks.calling import call
from genbounds.networks.modules import BATCH_NORMS

LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)

Pair = tuple[str, str]
"""The names of a layer and of the batch norm that takes its output."""


@torch.no_grad()
def folded(module: nn.Module, pairs: list[Pair]) -> nn.Module:
    """A copy, unless there is nothing to fold."""
    module = copy.deepcopy(module) if pairs else module
    for first, second in pairs:
        layer, norm = module.get_submodule(first), module.get_submodule(second)
        state = norm.state_dict()
        scale = state.get("weight", 1) / (state["running_var"] + vars(norm)["eps"]).sqrt()
        weight, bias = layer.get_parameter("weight"), layer.state_dict().get("bias", 0)
        layer.weight = nn.Parameter(weight * scale.view(-1, *[1] * (weight.ndim - 1)))
        layer.bias = nn.Parameter((bias - state["running_mean"]) * scale + state.get("bias", 0))
        module.set_submodule(second, nn.Identity())
    return module


@torch.no_grad()
def foldable(module: nn.Module, x: Tensor) -> list[Pair]:
    """Those whose folding leaves the logits as they are, which a skip between the two does not."""
    outputs: list[tuple[str, Tensor]] = []
    found: dict[Pair, None] = {}

    def after_layer(name: str, _: nn.Module, __: object, output: Tensor) -> None:
        outputs.append((name, output))

    def before_norm(name: str, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        fed = (layer for layer, output in outputs if any(output is given for given in inputs))
        found.update({(layer, name): None for layer in fed})

    with ExitStack() as hooks:
        for name, part in module.named_modules():
            if type(part) in LAYERS and isinstance(part.weight, nn.Parameter):
                hooks.enter_context(part.register_forward_hook(partial(after_layer, name)))
            elif isinstance(part, BATCH_NORMS) and part.running_mean is not None:
                hooks.enter_context(part.register_forward_pre_hook(partial(before_norm, name)))
        logits = call(module, x.clone()).logits

    def keeps_logits(pairs: list[Pair]) -> bool:
        if any(len(set(names)) < len(pairs) for names in zip(*pairs, strict=True)):
            return False
        for layer, norm in pairs:
            channels = len(module.get_buffer(f"{norm}.running_mean"))
            if len(module.get_parameter(f"{layer}.weight")) != channels:
                return False
        after = call(folded(module, pairs), x.clone()).logits
        return torch.allclose(after, logits, rtol=1e-3, atol=1e-4 * float(logits.abs().max()))

    if not found or keeps_logits(list(found)):
        return list(found)
    kept: list[Pair] = []
    for pair in found:
        if keeps_logits([*kept, pair]):
            kept.append(pair)
    return kept
