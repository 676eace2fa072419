"""Turn one recorded torch operation into a typed step."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from genbounds.core.errors import NotCovered
from genbounds.networks.calling import RESHAPES, first_argument, operation_name
from genbounds.networks.layers import Convolution, Dense, Layer
from genbounds.networks.modules import as_array
from genbounds.networks.steps import Diagonal, Fixed, Learned, Merge, Step

SLOPES = {
    **dict.fromkeys(("relu", "relu6", "abs", "tanh", "hardtanh", "softsign", "softplus"), 1.0),
    **dict.fromkeys(("clamp", "clamp_min", "clamp_max", "clip", "leaky_relu", "elu"), 1.0),
    "sigmoid": 0.25,
    "hardsigmoid": 1 / 6,
    "mish": 1.09,
    "silu": 1.1,
    "gelu": 1.13,
    "hardswish": 1.5,
    "selu": 1.76,
}
"""Each value is the activation's steepest slope, rounded up."""
NEGATIVE_SLOPES = {"leaky_relu": "negative_slope", "elu": "alpha"}
HOMOGENEOUS = {"relu", "leaky_relu", "abs"}
SHIFTS = {"add", "radd", "sub", "rsub", "batch_norm"}
SCALINGS = {"mul", "rmul", "div", "truediv", "true_divide", "neg"}
AVERAGES = {
    *(f"{kind}avg_pool{axes}d" for kind in ("", "adaptive_") for axes in (1, 2)),
    *("mean", "sum", "pad", "permute", "transpose", "getitem"),
}
"""These operations are linear maps with no negative entry."""


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, Tensor) else []


@dataclass(frozen=True)
class Operation:
    function: Callable[..., Any]
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    signals: list[Tensor]
    """These are the arguments that depend on the input."""
    result: Tensor
    label: str
    module: str
    sources: tuple[int, ...]
    parameter_names: Mapping[int, str]
    """The keys are the parameters' ids."""

    @property
    def name(self) -> str:
        return operation_name(self.function)

    @property
    def keeps_numbers(self) -> bool:
        """Tell whether it should only reshape or copy its input, in evaluation mode."""
        return self.name in RESHAPES or "dropout" in self.name

    @property
    def signal(self) -> Tensor:
        return self.signals[0]

    @property
    def constants(self) -> list[Tensor]:
        return [t for t in tensors_in([self.args, self.kwargs]) if t is not self.signal]

    @property
    def common(self) -> dict[str, Any]:
        """Return the fields that every kind of step has."""
        place = {"name": self.label, "operation": self.name, "module": self.module}
        return {**place, "sources": self.sources, "size": math.prod(self.result.shape[1:])}

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)

    def applied_to(self, other: Tensor) -> Tensor:
        """Repeat the operation in float64, with this tensor in place of the signal."""

        def swapped(value: Any) -> Any:
            if value is self.signal:
                return other.double().clone()
            is_float = isinstance(value, Tensor) and value.is_floating_point()
            return value.double() if is_float else value

        kwargs = {name: swapped(value) for name, value in self.kwargs.items()}
        result: Tensor = self.function(*map(swapped, self.args), **kwargs)
        return result

    def refusal(self, reason: str = "has no known Lipschitz constant") -> NotCovered:
        return NotCovered(f"{self.label} {reason}")


def step_for(op: Operation, rows: int) -> Step | None:
    """Return the step, or None for an identity. Raise NotCovered if no kind of step fits."""
    name = op.name
    # Batch norm keeps its input's shape, so an earlier step is to blame for any other row count.
    if name != "batch_norm" and (op.result.ndim == 0 or len(op.result) != rows):
        raise op.refusal("does not keep one row for each example")
    if op.keeps_numbers:
        is_random = "dropout" in name and op.argument(2, "training", op.kwargs.get("train"))
        if is_random or not torch.equal(op.result.flatten().double(), op.signal.flatten().double()):
            raise op.refusal("changes the numbers, even in evaluation mode")
        return None
    if len(op.signals) > 1:
        return _merge(op)
    if name in SHIFTS | SCALINGS:
        return _elementwise_affine(op)
    if first_argument(op.args, op.kwargs) is not op.signal:
        raise op.refusal()
    if name in ("linear", "matmul", "mm"):
        return _dense(op)
    if name in ("conv1d", "conv2d"):
        return _convolution(op)
    if op.constants:
        raise op.refusal()
    if name in SLOPES:
        return _activation(op)
    if name in AVERAGES:
        return _average(op)
    if name in ("max_pool1d", "max_pool2d", "adaptive_max_pool1d", "adaptive_max_pool2d"):
        return _max_pool(op)
    raise op.refusal()


def _merge(op: Operation) -> Merge:
    distinct = len(set(op.sources)) == len(op.sources) == len(tensors_in([op.args, op.kwargs]))
    if distinct and op.name in ("cat", "concat", "concatenate"):
        return Merge(**op.common, adds=False)
    alike = all(signal.shape == op.result.shape for signal in op.signals)
    if distinct and alike and op.name in ("add", "sub") and len(op.args) + len(op.kwargs) == 2:
        return Merge(**op.common, adds=True)
    raise op.refusal(f"combines two signals by {op.name}, which has no known Lipschitz constant")


def _prefix(op: Operation, weight: Tensor, bias: Tensor | None) -> str | None:
    """Return the prefix of their names if they are one layer's own parameters, or else None."""
    name = op.parameter_names.get(id(weight), "")
    prefix = name.removesuffix("weight")
    paired = bias is None or op.parameter_names.get(id(bias)) == f"{prefix}bias"
    return prefix if name.endswith("weight") and paired else None


def _learned(op: Operation, layer: Layer, weight: Tensor, bias: Tensor | None) -> Learned:
    if bias is not None and bias.shape != layer.weight_shape[:1]:
        raise op.refusal("has a bias of an unusual shape")
    return Learned(
        **op.common,
        layer=layer,
        weight=as_array(weight).reshape(layer.weight_shape),
        bias=None if bias is None else as_array(bias),
        stored=_prefix(op, weight, bias) is not None and weight.shape == layer.weight_shape,
    )


def _dense(op: Operation) -> Learned:
    weight = op.argument(1, "weight" if op.name == "linear" else "other")
    if weight is None or weight.ndim != 2 or op.signal[0].numel() != op.signal.shape[-1]:
        raise op.refusal("is applied to parts of its input, sharing its weights")
    weight, bias = (weight, op.argument(2, "bias")) if op.name == "linear" else (weight.T, None)
    layer = Dense(_prefix(op, weight, bias) or "", bias is not None, weight.shape[1], len(weight))
    return _learned(op, layer, weight, bias)


def _pair(value: Any, axes: int, unused: int) -> tuple[int, int]:
    """Return a setting as (vertical, horizontal). A signal with one axis is one pixel high."""
    values = [value] if isinstance(value, int) else list(value)
    return values[0] if axes == 2 else unused, values[-1]


def _convolution(op: Operation) -> Learned:
    weight, bias = op.argument(1, "weight"), op.argument(2, "bias")
    axes = weight.ndim - 2
    if op.signal.ndim != weight.ndim:
        raise op.refusal("does not get one image for each example")
    kernel, sides = _pair(weight.shape[2:], axes, 1), _pair(op.signal.shape[2:], axes, 1)
    strides = _pair(op.argument(3, "stride", 1), axes, 1)
    dilation = _pair(op.argument(5, "dilation", 1), axes, 1)
    if (padding := op.argument(4, "padding", 0)) == "same":
        down, across = ((size - 1) * gap for size, gap in zip(kernel, dilation, strict=True))
    else:
        down, across = (2 * zeros for zeros in _pair(0 if padding == "valid" else padding, axes, 0))
    layer = Convolution(
        _prefix(op, weight, bias) or "",
        bias is not None,
        (op.signal.shape[1], *sides),
        len(weight),
        kernel,
        strides[0] if strides[0] == strides[1] else strides,
        ((down // 2, down - down // 2), (across // 2, across - across // 2)),
        dilation,
        op.argument(6, "groups", 1),
    )
    return _learned(op, layer, weight, bias)


def _elementwise_affine(op: Operation) -> Learned | Fixed:
    """Recover the scale and the shift from the operation's values at 0 and at 1."""
    is_batch_norm, shape = op.name == "batch_norm", op.result.shape
    if is_batch_norm and (op.function is not functional.batch_norm or op.argument(5, "training")):
        raise op.refusal("normalises by the batch, even in evaluation mode")
    divides = "div" in op.name and op.argument(0, "input") is not op.signal
    if divides or op.kwargs.get("rounding_mode") or op.signal.shape != shape or len(shape) < 2:
        raise op.refusal()
    shift = op.applied_to(torch.zeros(shape))
    scale = op.applied_to(torch.ones(shape)) - shift
    if not op.constants:
        slope, keeps_zero = float(scale.abs().max()), not shift.any()
        return Fixed(**op.common, lipschitz=slope, homogeneous=keeps_zero, keeps_zero=keeps_zero)
    # Shapes decide, not values, so that initial and trained weights give the same steps.
    varies = [1] * len(shape) if is_batch_norm else [1] * len(shape) + [*op.constants[0].shape]
    across_rows, _, *across_positions = varies[-len(shape) :]
    if across_rows > 1:
        raise op.refusal("treats the rows of a batch differently")
    channels = shape[1] if math.prod(across_positions) == 1 else math.prod(shape[1:])
    weight, bias = (as_array(values[0].reshape(channels, -1)[:, 0]) for values in (scale, shift))
    layer = Diagonal(channels, math.prod(shape[1:]) // channels)
    return Learned(
        **op.common, layer=layer, weight=weight, bias=bias if op.name in SHIFTS else None
    )


def _activation(op: Operation) -> Fixed:
    slope = SLOPES[op.name]
    if op.name in NEGATIVE_SLOPES:
        slope = max(slope, abs(op.argument(1, NEGATIVE_SLOPES[op.name], 0)))
    return Fixed(
        **op.common,
        lipschitz=slope,
        homogeneous=op.name in HOMOGENEOUS,
        keeps_zero=not op.applied_to(torch.zeros(op.signal.shape)).any(),
        is_relu=op.name == "relu",
    )


def _average(op: Operation) -> Fixed:
    """Bound the norm by Schur's test: ‖A‖₂² ≤ the largest row sum × the largest column sum."""
    ones = torch.ones(op.signal.shape, dtype=torch.float64)
    first_only = torch.cat([ones[:1], 0 * ones[1:]])
    if op.applied_to(0 * ones).any() or op.applied_to(first_only)[1:].any():
        raise op.refusal("pads with a constant, or mixes the examples of a batch")
    with torch.enable_grad():
        row_sums = op.applied_to(ones.requires_grad_())
        (column_sums,) = torch.autograd.grad(row_sums.sum(), ones)
    if not torch.allclose(row_sums[0], op.applied_to(first_only)[0]):
        raise op.refusal("mixes the examples of a batch")
    return Fixed(**op.common, lipschitz=math.sqrt(row_sums.detach().max() * column_sums.max()))


def _max_pool(op: Operation) -> Fixed:
    """An input affects each window that holds it, so the root of their count bounds the slope."""
    axes = int(op.name[-2])
    if op.name.startswith("adaptive"):
        sides = zip(op.signal.shape[-axes:], op.result.shape[-axes:], strict=True)
        windows = [1 if before % now == 0 else math.ceil(now / before) + 1 for before, now in sides]
    else:
        kernel = op.argument(1, "kernel_size")
        settings = (kernel, op.argument(2, "stride") or kernel, op.argument(4, "dilation", 1))
        each_axis = zip(*(_pair(setting, axes, 1) for setting in settings), strict=True)
        windows = [math.ceil(((size - 1) * gap + 1) / stride) for size, stride, gap in each_axis]
    return Fixed(**op.common, lipschitz=math.sqrt(math.prod(windows)))
