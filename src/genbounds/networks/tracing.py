"""Describe a torch module as typed steps, by watching it run, or say why it cannot be."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from genbounds.core.arrays import Array, Shape
from genbounds.core.errors import NotCovered
from genbounds.networks.calling import call, operation_name
from genbounds.networks.folding import fold_module, fold_steps
from genbounds.networks.inputs import as_input, usage_of
from genbounds.networks.layers import Layer
from genbounds.networks.modules import BATCH_NORMS, as_array
from genbounds.networks.operations import Operation, step_for, tensors_in
from genbounds.networks.steps import Learned, Step, Traced, Unsupported, relu_chain

METADATA = {
    *("size", "shape", "dim", "ndim", "len", "numel", "nelement", "stride", "dtype", "device"),
    *("is_cuda", "is_nested", "is_contiguous", "is_floating_point", "requires_grad", "layout"),
}
"""These operations ask about a tensor without reading its numbers."""
CHANGED = "uses a signal that was changed through a view"
PROBE_ROWS = (3, 5)


class _Signal(NamedTuple):
    number: int
    tensor: Tensor
    copy: Tensor

    def has_changed(self) -> bool:
        return not torch.equal(self.tensor.nan_to_num(), self.copy.nan_to_num())


class _Recorder(TorchFunctionMode):
    """Records each operation on a tensor that depends on the input. Such a tensor is a signal."""

    def __init__(self, module: nn.Module, x: Tensor) -> None:
        super().__init__()
        self.steps: list[Traced] = []
        self.signals = {id(x): _Signal(0, x, x.clone())}
        self.uses: Counter[int] = Counter()
        """How many operations read each tensor, by its id."""
        self.refusal = ""
        self.running = [""]
        """The names of the submodules that are being called, the innermost last."""
        self._module, self._rows = module, len(x)
        self._names = {id(parameter): name for name, parameter in module.named_parameters()}

    @property
    def place(self) -> str:
        name = self.running[-1]
        kind = type(self._module.get_submodule(name)).__name__
        return f"layer {name} ({kind})" if name else f"the model ({kind})"

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs, name = kwargs or {}, operation_name(func)
        operands = [] if name in METADATA else tensors_in([args, kwargs])
        self.uses.update(map(id, operands))
        if not (read := [self.signals[id(k)] for k in operands if id(k) in self.signals]):
            return func(*args, **kwargs)
        label, changed = f"{name} in {self.place}", any(map(_Signal.has_changed, read))
        result = func(*args, **kwargs)
        if not (results := tensors_in(result)):
            self.refusal = self.refusal or f"{label} reads or sets a signal's numbers"
            return result
        sources, tensors, _ = zip(*read, strict=True)
        details = (list(tensors), results[0], label, self.running[-1], sources, self._names)
        operation = Operation(func, args, kwargs, *details)
        try:
            if changed:
                raise NotCovered(f"{self.place} {CHANGED}")
            step: Traced | None = self._step_for(operation, result is results[0])
        except NotCovered as reason:
            step = Unsupported(**operation.common, reason=str(reason))
        self.steps += [step] if step else []
        for tensor in results:
            number = len(self.steps) if step else sources[0]
            self.signals[id(tensor)] = _Signal(number, tensor, tensor.clone())
        return result

    def _step_for(self, operation: Operation, is_one_tensor: bool) -> Step | None:
        """An unsupported step may give any tensor, so only what folding needs is typed after it."""
        before = (self.steps[source - 1] for source in operation.sources if source)
        is_blocked = any(isinstance(step, Unsupported) for step in before)
        is_needed = operation.keeps_numbers or operation.name == "batch_norm"
        if not is_one_tensor or (is_blocked and not is_needed):
            raise operation.refusal()
        return step_for(operation, self._rows)


def _enter(running: list[str], name: str, *_: object) -> None:
    running.append(name)


def _leave(running: list[str], *_: object) -> None:
    running.pop()


@torch.no_grad()
def _trace(module: nn.Module, inputs: Array) -> tuple[_Recorder, Tensor]:
    x = as_input(module, inputs)
    recorder = _Recorder(module, x)
    with ExitStack() as hooks:
        for name, part in module.named_modules():
            if name and not isinstance(part, torch.jit.ScriptModule):
                enter = partial(_enter, recorder.running, name)
                hooks.enter_context(part.register_forward_pre_hook(enter))
                hooks.enter_context(part.register_forward_hook(partial(_leave, recorder.running)))
        try:
            with recorder:
                return recorder, call(module.eval(), x).logits
        except RuntimeError as error:
            raise NotCovered(f"it cannot be applied to a batch of inputs ({error})") from error


def _logit_steps(recorder: _Recorder, logits: Tensor) -> list[Step]:
    """Return the steps that lead to the logits, with batch norm folded."""
    if (last := recorder.signals.get(id(logits))) is None:
        raise NotCovered("its output comes from code that cannot be followed, as TorchScript")
    steps = _leading_to(recorder.steps, last.number)
    reasons = [step.reason for step in steps if isinstance(step, Unsupported)]
    reasons += [f"{recorder.place} {CHANGED}"] if last.has_changed() else []
    if reason := next(iter(reasons), recorder.refusal):
        raise NotCovered(reason)
    fold_steps(steps)
    return cast(list[Step], _leading_to(steps, len(steps)))


def _leading_to(steps: Sequence[Traced], last: int) -> list[Traced]:
    """Keep the steps that this signal depends on, and number them anew."""
    needed = {last}
    for number in range(last, 0, -1):
        if number in needed:
            needed |= {*steps[number - 1].sources}
    new = {old: number for number, old in enumerate(sorted(needed | {0}))}
    kept = (steps[old - 1] for old in new if old)
    return [replace(step, sources=tuple(new[source] for source in step.sources)) for step in kept]


def _takes_a_vector(module: nn.Module) -> bool:
    usage = usage_of(module)
    return not (usage.takes_tokens or (usage.dtype is not None and usage.dtype.names))


def fold_batch_norms(module: nn.Module, x: Array) -> nn.Module:
    """Fold the batch norms of a module on the CPU in place, even if no norm bound covers it."""
    if _takes_a_vector(module) and any(isinstance(part, BATCH_NORMS) for part in module.modules()):
        recorder, _ = _trace(module, x)
        fold_module(module, recorder.steps, {k for k, uses in recorder.uses.items() if uses == 1})
    return module


def _same_weights(first: Step, second: Step) -> bool:
    if not (isinstance(first, Learned) and isinstance(second, Learned)):
        return True
    pairs = ((first.weight, second.weight), (first.bias, second.bias))
    return all(a is None or b is None or np.array_equal(a, b, equal_nan=True) for a, b in pairs)


def steps_of(module: nn.Module, input_shape: Shape) -> list[Step]:
    """Trace the module in evaluation mode on the CPU. NotCovered names an unsupported layer."""
    if not _takes_a_vector(module):
        raise NotCovered("its inputs are tokens or have several parts, and so have no norm")
    probes = (np.random.default_rng(rows).random((rows, *input_shape)) for rows in PROBE_ROWS)
    steps, again = (_logit_steps(*_trace(module.cpu(), x)) for x in probes)
    if steps != again or not all(map(_same_weights, steps, again)):
        raise NotCovered("what it computes differs from one batch to the next")
    if not any(isinstance(step, Learned) for step in steps):
        raise NotCovered("the model has no dense or convolutional layer")
    return steps


def describe(module: nn.Module, input_shape: Shape) -> list[Layer]:
    """Describe the module as a ReLU chain, or raise NotCovered if it is none."""
    return relu_chain(steps_of(module, input_shape))


def check_described(module: nn.Module, x: Array, logits: Array, steps: Sequence[Step]) -> None:
    """Raise NotCovered unless the module takes these steps and gives these logits on real inputs
    too. It may act otherwise on a large batch, or while it is traced."""
    recorder, traced = _trace(module.cpu(), x)
    found, seen = _logit_steps(recorder, traced), as_array(traced)
    if found != list(steps) or not all(map(_same_weights, found, steps)):
        raise NotCovered("on the data it takes other steps than on trial inputs")
    if not np.allclose(seen, logits, rtol=1e-3, atol=1e-3 * np.abs(seen).max()):
        raise NotCovered("its traced layers do not reproduce its logits on the data")
