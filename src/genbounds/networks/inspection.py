"""Find out, by running a module, whether a theorem can cover it.

Every theorem here needs a prediction to depend on one input and on the ``state_dict`` alone.
"""

from contextlib import ExitStack, suppress
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from genbounds.core.arrays import NO_TOKEN, Array
from genbounds.core.errors import NotCovered
from genbounds.core.torch_state import draws_numbers, seed_all, seed_torch
from genbounds.networks.calling import call, returned_by
from genbounds.networks.causality import check_causal
from genbounds.networks.facts import ModelFacts, most_inputs
from genbounds.networks.inputs import as_input, is_costly, usage_of
from genbounds.networks.layers import Dense, Layer
from genbounds.networks.modules import BATCH_NORMS, load, weights_of
from genbounds.networks.network import Architecture, Network

PROBE_ROWS = 7  # Few layers have this size, so an axis of this length is the batch axis.
PROBE_TOKENS = 12
TOLERANCE = 1e-4  # It is relative to a row's largest output, as rounding depends on batch size.
REPLAYS = 100  # This many calls catch a change that occurs in one call of ten.
MASKED = -1e3  # A logit below this masks its class, and is ignored when setting the tolerance.


def stochastic_names(module: nn.Module) -> list[str]:
    """Name the parameters that require gradients, each tied one once, or all if none does."""
    named = dict(module.named_parameters())
    return [name for name, parameter in named.items() if parameter.requires_grad] or list(named)


def probe_inputs(architecture: Architecture) -> Array:
    """Draw zeros and ones, which are valid both as pixels and as token ids."""
    return np.random.default_rng(0).integers(2, size=(PROBE_ROWS, *architecture.input_shape))


@torch.no_grad()
def _logits(module: nn.Module, x: Array, seed: int = 0) -> Tensor:
    seed_all(seed)
    return call(module.eval(), as_input(module, x)).logits


def same_logits(first: Tensor, second: Tensor) -> bool:
    first, second = first.reshape(len(first), -1), second.reshape(len(second), -1)
    sizes = first.nan_to_num(posinf=0).where(first > MASKED, 0).abs().amax(dim=1, keepdim=True)
    room = TOLERANCE * sizes.maximum(sizes.median())
    close = torch.isclose(first, second, rtol=TOLERANCE, atol=0, equal_nan=True)
    return bool((close | ((first - second).abs() <= room)).all())


def compute_the_same(first: nn.Module, second: nn.Module, x: Array) -> bool:
    return same_logits(_logits(first, x[:PROBE_ROWS]), _logits(second, x[:PROBE_ROWS]))


@torch.no_grad()
def perturbed(module: nn.Module) -> nn.Module:
    """Randomise all-zero parameters in place, so that they cannot hide a dependence on inputs."""
    seed_torch(0)
    for parameter in module.parameters():
        if parameter.is_floating_point() and not parameter.any():
            parameter.normal_(0, 0.1)
    return module


def _first_mixing_layer(module: nn.Module, x: Array, other: Array, same: slice) -> str:
    outputs: dict[str, list[Tensor]] = {}

    def keep(label: str, part: nn.Module, inputs: object, output: object) -> None:
        output = output[0] if isinstance(output, tuple) else output
        if isinstance(output, Tensor) and output.shape[:1] == (len(x),):
            outputs.setdefault(label, []).append(output[same].double())

    with ExitStack() as hooks:
        for name, part in module.named_modules():
            if name and not isinstance(part, torch.jit.ScriptModule):
                label = f"layer {name} ({type(part).__name__})"
                hooks.enter_context(part.register_forward_hook(partial(keep, label)))
        _logits(module, x), _logits(module, other)
    mixing = (
        label for label, seen in outputs.items() if not same_logits(seen[0], seen[len(seen) // 2])
    )
    return next(mixing, "its forward method")


def check_rows_apart(module: nn.Module, x: Array) -> None:
    """Raise NotCovered if an output depends on other rows, on earlier calls or on later tokens."""
    _check_statistics(module)
    before, whole, x = weights_of(module), x, x[:PROBE_ROWS]
    replayed = x[:1] if is_costly(module) else x
    logits = _logits(module, replayed)
    for name, now in weights_of(module).items():
        if not np.array_equal(now, before[name], equal_nan=True):
            raise NotCovered(f"{name} learns from inputs even when scoring. Stop that in eval mode")
    if not all(same_logits(logits, _logits(module, replayed)) for _ in range(REPLAYS)):
        raise NotCovered(
            "it gives another output for the same input and seed, so it keeps a state or has a "
            "random generator of its own. Reset any state in forward, and draw any noise with torch"
        )
    if usage_of(module).answers == "tokens":
        check_causal(module, whole)
    check_unmixed(module, x)


def _check_statistics(module: nn.Module) -> None:
    for name, part in module.named_modules():
        if isinstance(part, BATCH_NORMS) and part.running_mean is None:
            raise NotCovered(
                f"layer {name} ({type(part).__name__}) normalises by the batch even when scoring. "
                "Set track_running_stats=True, or use GroupNorm or LayerNorm"
            )


def check_unmixed(module: nn.Module, x: Array) -> None:
    """Raise NotCovered if one row's output depends on the others in its batch."""
    _check_statistics(module)
    logits, half = _logits(module, x), len(x) // 2
    remedy = "Keep the examples along the first axis and apart; attention needs batch_first=True"
    if usage_of(module).trims:
        remedy = "Let it ignore what the attention mask hides, and pad on the right"
    for same in (slice(half), slice(half, None)) if half else ():
        other = np.zeros_like(x)
        other[same] = x[same]
        if not same_logits(logits[same], _logits(module, other)[same]):
            culprit = _first_mixing_layer(module, x, other, same)
            raise NotCovered(f"{culprit} mixes the examples of a batch. {remedy}")
    if not _differs_by_seed(module, x) and not same_logits(logits[-2:], _logits(module, x[-2:])):
        raise NotCovered(f"an output depends on its batch's size or its place there. {remedy}")


def _differs_by_seed(module: nn.Module, x: Array) -> bool:
    return not same_logits(_logits(module, x, seed=0), _logits(module, x, seed=1))


def is_random(module: nn.Module, x: Array) -> bool:
    """Tell whether it draws random numbers at all, as noise may show in few of its outputs."""
    return draws_numbers(lambda: _logits(module, x)) or _differs_by_seed(module, x)


def _check_no_hidden_state(network: Network, x: Array) -> None:
    remedy = "Keep it with register_buffer, so that it is in the state_dict"
    seed_torch(0)
    first = perturbed(network.module())
    seed_torch(1)
    weights = weights_of(first)
    second = load(network.architecture.module(), weights, "cpu")
    if not same_logits(_logits(first, x), _logits(second, x)):
        raise NotCovered(f"it is built with random numbers outside its state_dict. {remedy}")
    # In training mode it may need labels.
    with torch.no_grad(), suppress(RuntimeError, TypeError, ValueError):
        returned_by(second.train(), as_input(second, x))
    if not same_logits(_logits(first, x), _logits(load(second, weights, "cpu"), x)):
        raise NotCovered(f"it keeps a statistic of its inputs outside its state_dict. {remedy}")


def inspect(network: Network) -> ModelFacts:
    architecture, x = network.architecture, probe_inputs(network.architecture)
    module, uncertifiable = perturbed(network.module()), ""
    usage, parameters = usage_of(module), sum(p.numel() for p in module.parameters())
    if is_costly(module):
        x[:, PROBE_TOKENS:] = NO_TOKEN
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        logits, activation = call(module.eval(), as_input(module, x))
    try:
        check_rows_apart(module, x)
        _check_no_hidden_state(network, x)
    except NotCovered as reason:
        uncertifiable = str(reason)
    layers: list[Layer] = []
    with suppress(NotCovered):
        layers = architecture.layers()
    drawn = set(stochastic_names(module))
    per_token = parameters * x[0].size * usage.takes_tokens  # Torch counts no recurrent layer.
    return ModelFacts(
        outputs=usage.vocabulary or logits.shape[1],
        parameters=parameters,
        multiplications=max(counter.get_total_flops() // (2 * len(x)), per_token // 2),
        is_chain=bool(layers) and all(drawn.issuperset(layer.names) for layer in layers),
        starts_dense=bool(layers) and isinstance(layers[0], Dense),
        output_activation=activation,
        buffer=next((name for name, _ in module.named_buffers()), ""),
        is_random=is_random(module, x),
        widest=most_inputs(layers),
        inputs=x[0].size,
        arrays=len(list(module.parameters())),
        uncertifiable=uncertifiable,
    )


def tells_dtypes_apart(network: Network, with_floats: Architecture) -> bool:
    """Tell whether whole numbers give other outputs than floats, as where bytes are scaled."""
    module, x = perturbed(network.module()), probe_inputs(with_floats)
    other = load(with_floats.module(), weights_of(module), "cpu")
    return not same_logits(_logits(module, x), _logits(other, x))
