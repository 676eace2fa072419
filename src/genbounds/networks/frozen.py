"""Split a module into a frozen body and a head, so that the body runs once for each example.

The split is made in the graph that ``torch.export`` records. The head is all that depends on a
weight which changes, and the features are what it reads of the rest.
"""

import copy
import io
import logging
import math
import operator
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import redirect_stderr
from typing import Any

import numpy as np
import torch
from torch import Tensor, fx, nn
from torch.fx.node import map_aggregate
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from genbounds.core.arrays import Array, as_numbers, chunks
from genbounds.core.lazy import is_lazy
from genbounds.core.torch_state import draws_numbers, own_random_state
from genbounds.networks.calling import call
from genbounds.networks.exporting import OfWeights
from genbounds.networks.inputs import as_input, usage_of
from genbounds.networks.inspection import PROBE_ROWS, same_logits
from genbounds.networks.modules import rows_for

log = logging.getLogger(__name__)

MAX_HEAD_SHARE = 0.75  # A head that does more of the work than this gains too little.
MIN_SAVED = 2e11  # Recording the graph takes about as long as so many operations.
MAX_FEATURES = 2**28
SHAPING = ("view", "reshape", "expand", "repeat", "unflatten", "zeros", "ones", "full", "empty")
ROWS = 251
"""The graph is recorded for a batch of this prime size, so its multiples in a shape stand for
the batch's size. Torch's own dynamic shapes fail on any module that calls ``len``."""


def _is_worth_splitting(module: nn.Module, names: Sequence[str], x: Array, uses: int) -> bool:
    """A backward pass to the changing weights does at least the head's share of the work."""
    weights = {name: module.get_parameter(name).detach().requires_grad_() for name in names}
    others = {k: p.detach() for k, p in module.named_parameters() if k not in weights}
    if not others or usage_of(module).answers == "tokens":
        return False
    with torch.enable_grad(), FlopCounterMode(display=False) as counter:
        logits = call(module, as_input(module, x), others | weights).logits
        forward = counter.get_total_flops()
        logits.sum().backward()
    head = counter.get_total_flops() - forward
    return bool(head <= MAX_HEAD_SHARE * forward and (forward - head) / len(x) * uses >= MIN_SAVED)


def _descendants(graph: fx.Graph, sources: Iterable[fx.Node]) -> set[fx.Node]:
    found = set(sources)
    for node in graph.nodes:
        if not found.isdisjoint(node.all_input_nodes):
            found.add(node)
    return found


def _has_rows(value: Any) -> bool:
    """Tell whether it has a row of one fixed shape for each example, and fits into float32."""
    if not (isinstance(value, Tensor) and value.dtype in (torch.float32, torch.bool)):
        return False
    return value.shape[:1] == (ROWS,) and all(side % ROWS for side in value.shape[1:])


def _check_constants(node: fx.Node) -> None:
    """A multiple of the batch's size may be the model's own constant. In a shape, mistaking it
    would show on any input. Anywhere else, as in a threshold, it might show only on rare ones."""
    operation, others = str(node.target), list[Any]()
    takes_shape = any(word in operation for word in SHAPING)
    args = [k for k in node.args if not (takes_shape and isinstance(k, list | tuple))]
    map_aggregate(([] if "arange" in operation else args, node.kwargs), others.append)
    if any(map(_is_multiple, others)):
        raise ValueError(f"{node.name} has a constant that may or may not be the batch's size")


def _is_multiple(value: Any) -> bool:
    return type(value) is int and value > 0 and not value % ROWS


def _subgraph(
    graph: fx.Graph, given: Sequence[fx.Node], wanted: Sequence[fx.Node], device: torch.device
) -> fx.GraphModule:
    """Compute the wanted nodes from the given ones, the first of which has a row for each input."""
    needed, part = set(wanted), fx.Graph()
    copies = {node: part.placeholder(f"given_{number}") for number, node in enumerate(given)}
    rows = part.call_method("size", (copies[given[0]], 0))

    def copied(value: Any) -> Any:
        if isinstance(value, fx.Node):
            return copies[value]
        if _is_multiple(value):
            return part.call_function(operator.mul, (rows, value // ROWS))
        return device if isinstance(value, torch.device) else value

    for node in reversed(graph.nodes):
        if node in needed and node not in copies:
            needed.update(node.all_input_nodes)
    for node in (node for node in graph.nodes if node in needed and node not in copies):
        if not callable(target := node.target):
            raise ValueError(f"it cannot be split at {node.name}")
        _check_constants(node)
        args, kwargs = map_aggregate(node.args, copied), map_aggregate(node.kwargs, copied)
        if target is torch.ops.aten.linear.default:  # A fitter knows a dense layer by this form.
            target, args = functional.linear, (*args, None)[:3]
        elif target is torch.ops.aten.view.default:  # Features may lie otherwise in memory.
            target = torch.reshape
        copies[node] = part.call_function(target, args, kwargs)
    part.output([copies[node] for node in wanted])
    return fx.GraphModule(nn.Module(), part)


class FrozenBody:
    """It is valid for as long as only the named parameters change."""

    def __init__(self, module: nn.Module, names: Sequence[str], x: Array) -> None:
        self._module, self._device = module, next(module.parameters()).device
        on_cpu = copy.deepcopy(module).cpu()
        # On a GPU, noise would come from a generator that this check does not watch.
        if draws_numbers(lambda: call(on_cpu, as_input(on_cpu, x))):
            raise ValueError("it draws noise")
        state = {k: v.detach() for k, v in (*on_cpu.named_parameters(), *on_cpu.named_buffers())}
        exported = torch.export.export(
            OfWeights(on_cpu, list(state)),
            (torch.empty(ROWS, *self._numbers(x).shape[1:]), list(state.values())),
        ).run_decompositions({})  # This leaves no operation that changes a tensor in place.
        graph, signature = exported.graph, exported.graph_signature
        if len(signature.output_specs) > 1:
            raise ValueError("it changes its state or its input")
        nodes = {node.name: node for node in graph.nodes}
        inputs, *arrays = (nodes[str(name)] for name in signature.user_inputs)
        named = dict(zip(state, arrays, strict=True))
        fixed = {node: state[name] for name, node in named.items() if name not in names}
        for variable, name in signature.inputs_to_lifted_tensor_constants.items():
            fixed[nodes[variable]] = torch.as_tensor(exported.constants[name])
        self._names, self._fixed = names, [value.to(self._device) for value in fixed.values()]

        changing = [named[name] for name in names]
        outputs = graph.output_node().all_input_nodes
        frozen = _descendants(graph, [inputs]) - _descendants(graph, changing)
        features, needed = [], set(outputs)
        for node in (node for node in reversed(graph.nodes) if node in needed):
            if node in frozen and _has_rows(node.meta.get("val")):
                features.append(node)
            else:
                needed.update(node.all_input_nodes)
        self._likes = [(tuple(k.meta["val"].shape[1:]), k.meta["val"].dtype) for k in features]
        self.widths = [math.prod(shape) for shape, _ in self._likes]
        self._body = _subgraph(graph, [inputs, *fixed], features, self._device)
        self._head = _subgraph(graph, [*features, *fixed, *changing], outputs, self._device)

    def _numbers(self, x: Array) -> Tensor:
        numbers = as_numbers(x) if x.dtype.names else np.asarray(x)
        return torch.tensor(numbers, dtype=torch.float32).to(self._device)

    @torch.no_grad()
    def features(self, x: Array) -> Tensor:
        """Return one flat row for each input."""
        found = torch.empty(len(x), sum(self.widths), device=self._device)
        for rows in chunks(len(x), min(64, rows_for(self._module, math.prod(x.shape[1:])))):
            parts = self._body(self._numbers(x[rows]), *self._fixed)
            found[rows] = torch.cat([part.reshape(len(part), -1).float() for part in parts], dim=1)
        return found

    def logits(self, features: Tensor, weights: Mapping[str, Tensor]) -> Tensor:
        pairs = zip(features.split(self.widths, dim=1), self._likes, strict=True)
        parts = [k.reshape(-1, *shape).to(dtype).contiguous() for k, (shape, dtype) in pairs]
        logits: Tensor = self._head(*parts, *self._fixed, *(weights[k] for k in self._names))[0]
        return logits

    @torch.no_grad()
    def agrees_on(self, x: Array) -> bool:
        """Compare it with the whole module, under weights that hide nothing behind a zero."""
        rng, own = np.random.default_rng(0), {k: self._module.get_parameter(k) for k in self._names}
        noise = {k: torch.tensor(rng.normal(0, 0.02, p.shape)).to(p) for k, p in own.items()}
        weights = {name: parameter + noise[name] for name, parameter in own.items()}
        whole = call(self._module, as_input(self._module, x), weights).logits
        return same_logits(whole.cpu(), self.logits(self.features(x), weights).cpu())


def frozen_body(module: nn.Module, names: Sequence[str], x: Array, uses: int) -> FrozenBody | None:
    """Split a module in evaluation mode if that pays, where ``uses`` inputs will be run in all."""
    probe = np.asarray(x[:: -(-len(x) // PROBE_ROWS)])
    # Whole numbers beyond float32's would be rounded on their way into the graph.
    is_exact = x.dtype.kind == "f" or (not is_lazy(x) and np.abs(as_numbers(x)).max() < 2**24)
    if len(probe) < 2 or not is_exact or next(module.parameters()).dtype != torch.float32:
        return None
    try:
        with (
            own_random_state(),
            warnings.catch_warnings(action="ignore"),
            redirect_stderr(io.StringIO()),
        ):
            if not _is_worth_splitting(module, names, probe, uses):
                return None
            body = FrozenBody(module, names, probe)
            fits = len(x) * sum(body.widths) <= MAX_FEATURES
            return body if fits and body.agrees_on(probe) and body.agrees_on(probe[:2]) else None
    except Exception as error:  # Whatever torch cannot record runs whole.
        log.debug(f"The frozen part of the model runs at every step: {error}")
        return None
