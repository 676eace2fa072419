"""Describe a torch module as typed steps, by watching it run, or say why it cannot be."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from genbounds.core.arrays import Array, Shape
from genbounds.core.errors import NotCovered
from genbounds.networks.calling import call, operation_name
from genbounds.networks.layers import Layer
from genbounds.networks.modules import as_input
from genbounds.networks.operations import Operation, step_for, tensors_in
from genbounds.networks.steps import Diagonal, Learned, Step, relu_chain

QUESTIONS = {
    *("size", "shape", "dim", "ndim", "len", "numel", "nelement", "stride", "dtype", "device"),
    *("is_cuda", "is_nested", "is_contiguous", "is_floating_point", "requires_grad", "layout"),
}
"""About a tensor, and not about its numbers."""
PROBE_ROWS = (3, 5)


class _Signal(NamedTuple):
    number: int | NotCovered
    """The reason matters only if the logits depend on this signal."""
    tensor: Tensor
    copy: Tensor


class _Recorder(TorchFunctionMode):
    def __init__(self, module: nn.Module, x: Tensor) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self.refusal: NotCovered | None = None
        self.running = [f"the model ({type(module).__name__})"]
        self._rows = len(x)
        self._names = {id(parameter): name for name, parameter in module.named_parameters()}
        self._signals = {id(x): _Signal(0, x, x.clone())}

    def number_of(self, tensor: Tensor) -> int:
        if (signal := self._signals.get(id(tensor))) is None:
            raise NotCovered("its output comes from code that cannot be followed, as TorchScript")
        if isinstance(signal.number, NotCovered):
            raise signal.number
        if not torch.equal(tensor.nan_to_num(), signal.copy.nan_to_num()):
            raise NotCovered(f"{self.running[-1]} uses a signal that was changed through a view")
        return signal.number

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs, name = kwargs or {}, operation_name(func)
        signals = [tensor for tensor in tensors_in([args, kwargs]) if id(tensor) in self._signals]
        if not signals or name in QUESTIONS:
            return func(*args, **kwargs)
        label = f"{name} in {self.running[-1]}"
        number: int | NotCovered | None = None
        try:
            sources = tuple(map(self.number_of, signals))
        except NotCovered as reason:
            number = reason
        result = func(*args, **kwargs)
        if not (results := tensors_in(result)):
            self.refusal = self.refusal or NotCovered(f"{label} reads or sets a signal's numbers")
        elif number is None:
            details = (signals, results[0], label, sources, self._names)
            number = self._add(Operation(func, args, kwargs, *details), result is results[0])
        for tensor in results:
            assert number is not None
            self._signals[id(tensor)] = _Signal(number, tensor, tensor.clone())
        return result

    def _add(self, operation: Operation, is_one_tensor: bool) -> int | NotCovered:
        try:
            step = step_for(operation, self._rows) if is_one_tensor else operation.refusal()
        except NotCovered as reason:
            return reason
        if step is None or isinstance(step, NotCovered):
            return step or operation.sources[0]
        self.steps.append(step)
        return len(self.steps)


def _enter(running: list[str], label: str, *_: object) -> None:
    running.append(label)


def _leave(running: list[str], *_: object) -> None:
    running.pop()


@torch.no_grad()
def _record(module: nn.Module, inputs: Array) -> list[Step]:
    x = as_input(module, inputs)
    recorder = _Recorder(module, x)
    with ExitStack() as hooks:
        for name, part in module.named_modules():
            if name and not isinstance(part, torch.jit.ScriptModule):
                enter = partial(_enter, recorder.running, f"layer {name} ({type(part).__name__})")
                hooks.enter_context(part.register_forward_pre_hook(enter))
                hooks.enter_context(part.register_forward_hook(partial(_leave, recorder.running)))
        try:
            with recorder:
                logits = call(module.eval(), x).logits
        except RuntimeError as error:
            raise NotCovered(f"it cannot be applied to a batch of inputs ({error})") from error
    last = recorder.number_of(logits)
    if recorder.refusal:
        raise recorder.refusal
    return _folded(_leading_to(recorder.steps, last))


def _leading_to(steps: Sequence[Step], last: int) -> list[Step]:
    """Those that this signal depends on, numbered anew."""
    needed = {last}
    for number in range(last, 0, -1):
        if number in needed:
            needed |= {*steps[number - 1].sources}
    new = {old: number for number, old in enumerate(sorted(needed | {0}))}
    kept = (steps[old - 1] for old in new if old)
    return [replace(step, sources=tuple(new[source] for source in step.sources)) for step in kept]


def _folded(steps: list[Step]) -> list[Step]:
    """With each factor for a channel, as batch norm's, inside the layer that feeds it alone."""
    uses = Counter(source for step in steps for source in step.sources)
    for index, step in enumerate(steps):
        source = step.sources[0]
        if not (isinstance(step, Learned) and isinstance(step.layer, Diagonal) and source):
            continue
        first = steps[source - 1]
        if (
            isinstance(first, Learned)
            and uses[source] == 1
            and len(first.weight) == len(step.weight)
        ):
            weight = first.weight * step.weight.reshape(-1, *[1] * (first.weight.ndim - 1))
            bias = step.bias
            if first.bias is not None:
                bias = first.bias * step.weight + (0 if bias is None else bias)
            steps[index] = replace(first, weight=weight, bias=bias, stored=False)
    return _leading_to(steps, len(steps))


def _same_weights(first: Step, second: Step) -> bool:
    if not (isinstance(first, Learned) and isinstance(second, Learned)):
        return True
    pairs = ((first.weight, second.weight), (first.bias, second.bias))
    return all(a is None or b is None or np.array_equal(a, b, equal_nan=True) for a, b in pairs)


def steps_of(module: nn.Module, input_shape: Shape) -> list[Step]:
    """In evaluation mode, on the CPU. Raises NotCovered, with the layer and the reason."""
    probes = (np.random.default_rng(rows).random((rows, *input_shape)) for rows in PROBE_ROWS)
    steps, again = (_record(module.cpu(), x) for x in probes)
    if steps != again or not all(map(_same_weights, steps, again)):
        raise NotCovered("what it computes differs from one batch to the next")
    if not any(isinstance(step, Learned) for step in steps):
        raise NotCovered("the model has no dense or convolutional layer")
    return steps


def describe(module: nn.Module, input_shape: Shape) -> list[Layer]:
    """The module as a ReLU chain on inputs of this shape. Raises NotCovered if it is none."""
    return relu_chain(steps_of(module, input_shape))


def check_described(module: nn.Module, x: Array, logits: Array, steps: Sequence[Step]) -> None:
    """Raises NotCovered unless the module takes those steps on real inputs too, and gives these
    logits by them. It may act otherwise on a large batch, or while it is watched."""
    found = _record(module.cpu(), x)
    if found != list(steps) or not all(map(_same_weights, found, steps)):
        raise NotCovered("on the data it takes other steps than on trial inputs")
    with torch.no_grad(), _Recorder(module, watched := as_input(module, x)):
        seen = call(module, watched).logits.numpy()
    if not np.allclose(seen, logits, rtol=1e-3, atol=1e-3 * np.abs(seen).max()):
        raise NotCovered("its traced layers do not reproduce its logits on the data")
