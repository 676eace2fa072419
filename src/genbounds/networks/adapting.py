"""Find out how a module is to be called. It is tried on made-up inputs, and never on the data."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from genbounds.core.arrays import NO_TOKEN, Answers, Array
from genbounds.core.errors import GenboundsError
from genbounds.core.usercode import accepted
from genbounds.networks.calling import call, returned_by, token_logits
from genbounds.networks.inputs import MASK, Inputs, Usage, as_input, usage_of, with_usage

SIGN_DRAWS, SUM_DRAWS = 24, 2  # Half of all draws make a single logit negative.
SLACK = 1e-2  # Probabilities that were clamped may miss the sum 1 by this much.


@torch.no_grad()
def adapted(
    module: nn.Module, x: Array, answers: Answers = "classes", takes_tokens: bool = False
) -> nn.Module:
    """Note the module's usage on it. The first call also gives lazy layers their sizes."""
    x = np.zeros((2, *x.shape[1:]), x.dtype)  # A layer may initialise itself from its first batch.
    module.eval()
    if takes_tokens or answers == "tokens":
        takes_mask = bool(accepted(module.forward, attention_mask=None))
        usage = Usage(answers, np.dtype(np.int32), True, takes_mask)
        _try_trimming(module, usage, x, may=takes_mask or answers == "tokens")
    elif MASK in (x.dtype.names or ()):
        _try_trimming(module, Usage(answers, x.dtype, takes_mask=True), x, may=x[MASK].ndim == 2)
    else:
        _find_dtype(module, x, answers)
    usage, batch = usage_of(module), as_input(module, x)
    if answers == "tokens":
        usage = replace(usage, vocabulary=token_logits(module, batch).shape[2])
    is_hidden = answers != "targets" and _gives_probabilities(module, batch)
    return with_usage(module, replace(usage, gives_probabilities=is_hidden))


def _find_dtype(module: nn.Module, x: Array, answers: Answers) -> None:
    """It gets the dtype of ``x`` if it accepts that, or else floats, or else indices."""
    own, errors = [] if x.dtype.kind == "f" else [x.dtype], []
    for dtype in own if x.dtype.names else [*own, None, np.dtype(np.int64)]:
        with_usage(module, Usage(answers, dtype))
        try:
            returned_by(module, as_input(module, x))
        except RuntimeError as error:
            errors.append(error)
        else:
            return
    raise errors[-2:][0]  # The error for floats is the one that explains most.


def _try_trimming(module: nn.Module, usage: Usage, x: Array, may: bool) -> None:
    """Trim unless the module needs rows of one length. ``x`` is padded in place, for the trial."""
    if usage.takes_tokens:
        x[:, min(4, math.ceil(x.shape[1] / 2)) :] = NO_TOKEN
    else:
        x[MASK][:, : min(4, math.ceil(x[MASK].shape[1] / 2))] = 1
    with suppress(RuntimeError, ValueError, IndexError, AssertionError):
        returned_by(with_usage(module, replace(usage, trims=may)), as_input(module, x))
        return
    returned_by(with_usage(module, usage), as_input(module, x))


def _gives_probabilities(module: nn.Module, x: Inputs) -> bool:
    """Tell by their values, which must be probabilities whatever the weights are."""
    are_tokens, generator = usage_of(module).answers == "tokens", torch.Generator().manual_seed(0)

    def drawn(like: Tensor) -> Tensor:
        noise = torch.randn(like.shape, generator=generator).to(like)
        return noise / math.sqrt(math.prod(like.shape[1:]) or 1)

    def outputs(weights: dict[str, Tensor] | None) -> Tensor:
        returned = returned_by(module, x, weights)
        return returned if are_tokens else returned.reshape(2, -1)

    def could_be(p: Tensor) -> bool:
        is_off = (p.sum(dim=-1) - 1).abs() > SLACK
        return not ((p < 0).any() or (p > 1 + SLACK).any() or (p.shape[-1] > 1 and is_off.any()))

    # A wrong shape is reported later, and a module that fails on other weights is taken as it is.
    with suppress(RuntimeError, ValueError, GenboundsError):
        named = [(k, p) for k, p in module.named_parameters() if p.is_floating_point()]
        if not (named and could_be(first := outputs(None))) or call(module, x).activation:
            return False
        seen = set()
        for _ in range(SIGN_DRAWS if first.shape[-1] == 1 else SUM_DRAWS):
            if not could_be(found := outputs({name: drawn(p) for name, p in named})):
                return False
            seen |= {*found[found.isfinite()][:2].tolist()}
        return len(seen) > 1
    return False
