"""Call any module for its logits, whatever it wraps them in or passes them through."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.backends import cudnn
from torch.func import functional_call
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from genbounds.core.arrays import NO_TOKEN, Shape
from genbounds.core.errors import GenboundsError
from genbounds.networks.inputs import Inputs, arguments_for, as_input, row_count, usage_of

OVER_CLASSES = {"softmax", "log_softmax"}
OUTPUT_ACTIVATIONS = {"sigmoid", "log_sigmoid", "special_expit", "tanh", *OVER_CLASSES}
RESHAPES = {
    *("view", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze", "unsqueeze"),
    *("contiguous", "clone", "detach", "float", "double", "to", "type", "type_as", "cpu", "cuda"),
}
"""These leave the numbers in their order."""


class Output(NamedTuple):
    logits: Tensor
    """They have one row for each input."""
    activation: str = ""
    """This names the output activation, if the logits were taken from before one."""


def operation_name(function: Callable[..., Any]) -> str:
    """Return one name for a function, its method and its in-place form."""
    name = getattr(function, "__name__", "")
    if name == "__get__":  # It is a property.
        name = getattr(function, "__self__").__name__  # noqa: B009
    return name.strip("_")


def first_argument(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    return args[0] if args else kwargs.get("input")


class _ActivationRecorder(TorchFunctionMode):
    """It remembers what each tensor was before a softmax, a sigmoid or the like."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self._rows = rows
        self._before: dict[int, tuple[Tensor, Output]] = {}  # A held tensor keeps its id.

    def before_activation(self, tensor: Tensor) -> Output:
        return self._before[id(tensor)][1] if id(tensor) in self._before else Output(tensor)

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        name, given = operation_name(func), first_argument(args, kwargs)
        before = None
        if id(given) in self._before and name in RESHAPES | {"log"}:
            before = self.before_activation(given)
        elif name in OUTPUT_ACTIVATIONS and self._keeps_order(name, given, args, kwargs):
            before = Output(given.clone() if func.__name__.endswith("_") else given, name)
        result = func(*args, **kwargs)
        if before is not None and isinstance(result, Tensor) and result.is_floating_point():
            self._before[id(result)] = result, before
        elif (result is given and name not in RESHAPES) or name == "setitem" or "out" in kwargs:
            self._before.clear()  # It changed in place, and may be a view of any of them.
        return result

    def _keeps_order(self, name: str, given: Tensor, args: Sequence[Any], kwargs: Any) -> bool:
        """A softmax keeps the order of a row only if it runs over that row's classes."""
        if name not in OVER_CLASSES:
            return True
        axis = args[1] if len(args) > 1 else kwargs.get("dim")
        axis = (1 if axis is None else axis) % given.ndim
        classes = given.shape[axis]
        return axis > 0 and classes > 1 and classes * self._rows == given.numel()


class ChannelsLast(TorchFunctionMode):
    """It uses the memory layout in which a CPU convolves and pools about twice as fast."""

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func is functional.conv2d and len(args) > 1 and args[0].ndim == 4:
            # With a strided 1 × 1 kernel of few channels, torch's gradient there corrupts memory.
            layout = torch.contiguous_format if 1 in args[1].shape[2:] else torch.channels_last
            args = (*(part.to(memory_format=layout) for part in args[:2]), *args[2:])
        elif func in (Tensor.view, Tensor.view_as):
            args = (args[0].contiguous(), *args[1:])
        return func(*args, **kwargs or {})


def _unwrapped(returned: Any) -> Tensor:
    found = getattr(returned, "logits", returned)
    if isinstance(found, Mapping):
        found = found.get("logits")
    if isinstance(found, tuple | list) and found:
        found = found[0]
    if not isinstance(found, Tensor):
        raise GenboundsError(
            f"The model returns a {type(returned).__name__}. Return the logits: alone, first in a "
            "tuple, or under the name logits."
        )
    return found


@contextmanager
def _differentiable_recurrence(module: nn.Module) -> Iterator[None]:
    """cuDNN has no backward pass for an LSTM or a GRU in evaluation mode, and torch's own has."""
    is_needed = torch.is_grad_enabled() and cudnn.is_available() and cudnn.enabled
    if not (
        is_needed and any(isinstance(k, nn.RNNBase) and not k.training for k in module.modules())
    ):
        yield
        return
    cudnn.enabled = False
    try:
        yield
    finally:
        cudnn.enabled = True


def returned_by(module: Any, x: Inputs, weights: dict[str, Tensor] | None = None) -> Tensor:
    """``weights`` stand in for the module's own during the call."""
    args, kwargs = arguments_for(module, x)
    with _differentiable_recurrence(module):
        if weights is None:
            return _unwrapped(module(*args, **kwargs))
        return _unwrapped(functional_call(module, weights, args, kwargs))


def _logarithm(probabilities: Tensor) -> Tensor:
    return probabilities.clamp(min=torch.finfo(probabilities.dtype).tiny).log()


def token_logits(module: Any, x: Tensor, weights: dict[str, Tensor] | None = None) -> Tensor:
    """Return a language model's logits, as rows × positions × vocabulary."""
    logits = returned_by(module, x, weights)
    if logits.ndim != 3 or logits.shape[:2] != arguments_for(module, x)[0][0].shape:
        raise GenboundsError(
            f"For tokens of the shape {tuple(x.shape)} the model gives {tuple(logits.shape)}. A "
            "language model must give logits for each position, as rows × positions × vocabulary."
        )
    return _logarithm(logits) if usage_of(module).gives_probabilities else logits


def _next_token_scores(module: Any, x: Tensor, weights: dict[str, Tensor] | None) -> Tensor:
    """Return the log-probability of each token but the first, and 0 for padding.

    The softmax is taken here, so no model's probabilities can sum to more than 1.
    """
    logits = token_logits(module, x, weights)
    following = functional.pad(x[:, 1:], (0, 1), value=NO_TOKEN)[:, : logits.shape[1]].long()
    losses = functional.cross_entropy(
        logits.flatten(0, 1), following.flatten(), reduction="none", ignore_index=NO_TOKEN
    )
    return functional.pad(-losses.view_as(following), (0, x.shape[1] - 1 - logits.shape[1]))


def before_activation(module: Any, rows: int, forward: Callable[[], Tensor]) -> Output:
    """Return the logits from before any softmax or the like with which ``forward`` ends."""
    with (recorder := _ActivationRecorder(rows)):
        returned = forward()
    if (found := recorder.before_activation(returned)).activation:
        return found
    if not usage_of(module).gives_probabilities:
        return found
    if returned.numel() == rows:
        return Output(_logarithm(returned) - _logarithm(1 - returned), "sigmoid")
    return Output(_logarithm(returned), "softmax")


def giving_logits(module: nn.Module, shape: Shape) -> nn.Module:
    """Change a module in place so that it returns logits. One input has this shape."""
    kind, x = type(module), as_input(module, torch.ones(2, *shape))
    if not call(module, x).activation:
        return module

    def forward(self: nn.Module, *args: Tensor, **kwargs: Tensor) -> Tensor:
        rows = len([*args, *kwargs.values()][0])
        own = partial(kind.forward, self, *args, **kwargs)
        return before_activation(self, rows, lambda: _unwrapped(own())).logits.reshape(rows, -1)

    module.__class__ = type(kind.__name__, (kind,), {"forward": forward})
    return module


def call(
    module: Any, x: Inputs, weights: dict[str, Tensor] | None = None, drop_activation: bool = True
) -> Output:
    """With ``drop_activation``, the logits come from before an output activation."""
    rows, answers = row_count(x), usage_of(module).answers
    if answers == "tokens":
        return Output(_next_token_scores(module, x, weights))
    forward = partial(returned_by, module, x, weights)
    if drop_activation and answers == "classes":
        logits, activation = before_activation(module, rows, forward)
    else:
        logits, activation = forward(), ""
    if logits.numel() % rows or (logits.ndim > 1 and len(logits) not in (1, rows)):
        raise GenboundsError(
            f"For {rows} inputs the model gives the shape {tuple(logits.shape)}. Return the "
            "logits first, with one row an input."
        )
    return Output(logits.reshape(rows, -1), activation)
