"""Describe a torch module as typed layers, from its traced graph, or say why it cannot be."""

import operator
from collections.abc import Iterator

import torch
from torch import fx, nn

from genbounds.core.arrays import Shape
from genbounds.core.errors import NotCovered
from genbounds.networks.layers import Convolution, Dense, Layer
from genbounds.networks.modules import predict

WEIGHTED = {nn.Linear, nn.Conv2d}
RELU = {torch.relu, nn.functional.relu, "relu", "relu_", nn.ReLU}
# None of these reorders the numbers, so a signal stays the same flat row.
RESHAPE = {
    *(torch.flatten, torch.unflatten, torch.reshape, torch.squeeze, torch.unsqueeze),
    *("flatten", "unflatten", "view", "reshape", "squeeze", "unsqueeze"),
    *(nn.Flatten, nn.Unflatten),
}
INACTIVE_WHEN_SCORING = {nn.Identity, nn.Dropout}
PROBE_ROWS = 3


def describe(module: nn.Module, input_shape: Shape) -> list[Layer]:
    """The module as a ReLU chain on inputs of this shape. Raises NotCovered if it is none."""
    names = _weighted_layers(module)
    parts = [module.get_submodule(name) for name in names]
    if len({part.weight for part in parts}) < len(parts):
        raise NotCovered("dense layers share their weights")
    layers: list[Layer] = []
    inputs = torch.Size(input_shape).numel()
    for name, part in zip(names, parts, strict=True):
        prefix = f"{name}." if name else ""
        if isinstance(part, nn.Conv2d):
            layers.append(_convolution(prefix, part, _shape_seen_by(part, module, input_shape)))
        else:
            assert isinstance(part, nn.Linear)
            outputs, width = part.weight.shape
            layers.append(Dense(prefix, part.bias is not None, width, outputs))
        if layers[-1].inputs != inputs:
            raise NotCovered("a dense layer is applied to parts of its input, sharing its weights")
        inputs = layers[-1].outputs
    if not isinstance(layers[-1], Dense):
        raise NotCovered("the model does not end in a dense layer")
    return layers


def _weighted_layers(module: nn.Module) -> list[str]:
    """Their names, in the order of use."""
    if any(part._forward_hooks or part._forward_pre_hooks for part in module.modules()):
        raise NotCovered("the model has forward hooks, which may change what a layer computes")
    if type(module) is nn.Linear:
        return [""]
    names: list[str] = []
    rectified = True
    for node, operation in _chain(module):
        if operation in WEIGHTED and rectified:
            names.append(str(node.target))
            rectified = False
        elif operation in WEIGHTED:
            raise NotCovered(f"layer {node.target} follows a dense layer with no ReLU between")
        elif operation in RELU and names:
            rectified = True
        elif operation not in RESHAPE | INACTIVE_WHEN_SCORING:
            kind = getattr(operation, "__name__", operation)
            name = node.target if node.op == "call_module" else node.name
            raise NotCovered(f"layer {name} ({kind}) is not a dense layer or a ReLU after one")
    if rectified:
        raise NotCovered("the model does not end in a dense layer")
    return names


def _shape_seen_by(part: nn.Module, module: nn.Module, input_shape: Shape) -> Shape:
    """Of the whole batch that reaches this part."""
    seen: list[Shape] = []

    def record(_: nn.Module, positional: tuple[object, ...], named: dict[str, object]) -> None:
        (signal,) = (*positional, *named.values())
        assert isinstance(signal, torch.Tensor)
        seen.append(tuple(signal.shape))

    with part.register_forward_pre_hook(record, with_kwargs=True):
        try:
            predict(module, torch.zeros(PROBE_ROWS, *input_shape))
        except RuntimeError as error:
            raise NotCovered(f"it cannot be applied to a batch of inputs ({error})") from error
    return seen[0]


def _convolution(prefix: str, part: nn.Conv2d, batch_shape: Shape) -> Convolution:
    plain = part.padding in ((0, 0), "valid") and part.dilation == (1, 1) and part.groups == 1
    if not plain or part.stride[0] != part.stride[1]:
        raise NotCovered(
            f"layer {prefix[:-1]} (Conv2d) has padding, dilation, groups or unequal strides"
        )
    if len(batch_shape) != 4 or batch_shape[0] != PROBE_ROWS:
        raise NotCovered(f"layer {prefix[:-1]} (Conv2d) does not get one image for each example")
    _, channels, height, width = batch_shape
    outputs, _, down, across = part.weight.shape
    maps, has_bias = (channels, height, width), part.bias is not None
    return Convolution(prefix, has_bias, maps, outputs, (down, across), part.stride[0])


def _chain(module: nn.Module) -> Iterator[tuple[fx.Node, object]]:
    """Each operation that the input passes through, provided it takes only the one before."""
    try:
        nodes = list(fx.symbolic_trace(module.eval()).graph.nodes)
    except Exception as error:
        raise NotCovered(f"its forward method cannot be traced ({error})") from error
    previous, shapes = nodes[0], set()
    for node in nodes[1:]:
        tensors = [source for source in node.all_input_nodes if source not in shapes]
        if _asks_for_shape(node, tensors):
            shapes.add(node)
        elif tensors != [previous]:
            raise NotCovered(f"the model is not one chain of layers (it branches at {node.name})")
        elif node.op != "output":
            is_module = node.op == "call_module"
            yield node, type(module.get_submodule(str(node.target))) if is_module else node.target
            previous = node


def _asks_for_shape(node: fx.Node, tensors: list[fx.Node]) -> bool:
    if node.op == "call_method":
        return node.target == "size"
    if node.target is getattr:
        return node.args[1] == "shape"
    return node.target is operator.getitem and not tensors
