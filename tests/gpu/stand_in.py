"""A device that is no GPU and is as strict as one: its tensors hold real numbers on the CPU, and it
refuses mixed devices and ``.numpy()``. It covers neither graph capture nor CUDA's own kernels.

Registering it cannot be undone, so only a process of its own imports this.
"""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from genbounds.training.fast import graphed

_setup_privateuseone_for_python_backend("standin")
DEVICE = "standin:0"
aten = torch.ops.aten
MAY_MIX = {aten.copy_, aten._to_copy}
TAKE_HOST_INDICES = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class Held(torch.Tensor):
    operations = 0

    def __new__(cls, real):
        layout = {"strides": real.stride(), "storage_offset": real.storage_offset()}
        held = cls._make_wrapper_subclass(
            cls, real.shape, dtype=real.dtype, device=DEVICE, **layout
        )
        held.real_numbers = real
        return held

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _run(operation, args, kwargs or {})

    def tolist(self):
        return self.cpu().tolist()

    def __deepcopy__(self, memo):
        copy = self.detach().clone()
        if isinstance(self, torch.nn.Parameter):
            return torch.nn.Parameter(copy, self.requires_grad)
        return copy


def _mapped(change, value):
    """Operations nest their tensors only so, and torch's own tree_map takes longer than they do."""
    if isinstance(value, list | tuple):
        return type(value)([_mapped(change, part) for part in value])
    if isinstance(value, dict):
        return {name: _mapped(change, part) for name, part in value.items()}
    return change(value) if isinstance(value, torch.Tensor) else value


def _lstm_cell(from_input, from_hidden, cell, *biases):
    """Torch has this kernel and the next only for GPUs."""
    gates = from_input + from_hidden + sum(bias for bias in biases if bias is not None)
    enter, forget, new, leave = gates.chunk(4, dim=1)
    gates = enter.sigmoid(), forget.sigmoid(), new.tanh(), leave.sigmoid()
    cell = gates[1] * cell + gates[0] * gates[2]
    return gates[3] * cell.tanh(), cell, torch.cat(gates, dim=1)


def _lstm_cell_backward(by_hidden, by_cell, before, cell, gates, has_bias):
    enter, forget, new, leave = gates.chunk(4, dim=1)
    by_hidden, by_cell = (0 * cell if k is None else k for k in (by_hidden, by_cell))
    by_cell = by_cell + by_hidden * leave * (1 - cell.tanh() ** 2)
    slopes = new * enter * (1 - enter), before * forget * (1 - forget), enter * (1 - new**2)
    last = by_hidden * cell.tanh() * leave * (1 - leave)
    by_gates = torch.cat([*(by_cell * slope for slope in slopes), last], dim=1)
    return by_gates, by_cell * forget, by_gates.sum(dim=0)


OF_GPUS = {
    aten._thnn_fused_lstm_cell: _lstm_cell,
    aten._thnn_fused_lstm_cell_backward_impl: _lstm_cell_backward,
}


def _run(operation, args, kwargs):
    _mapped((tensors := []).append, (args, kwargs))
    is_held, target = any(isinstance(k, Held) for k in tensors), kwargs.get("device")
    ends_here = is_held if target is None else torch.device(target).type == "standin"
    if not (is_held or ends_here):
        return operation(*args, **kwargs)
    on_host = [k for k in tensors if not isinstance(k, Held) and k.ndim]
    if operation.overloadpacket in TAKE_HOST_INDICES and isinstance(args[0], Held):
        on_host = [k for k in on_host if k.is_floating_point()]
    if on_host and operation.overloadpacket not in MAY_MIX:
        raise RuntimeError(f"{operation}: expected all tensors to be on the same device")
    Held.operations += not operation.is_view
    on_cpu = kwargs if target is None else kwargs | {"device": "cpu"}
    plain = _mapped(lambda k: k.real_numbers if isinstance(k, Held) else k, (args, on_cpu))
    result = OF_GPUS.get(operation.overloadpacket, operation)(*plain[0], **plain[1])
    if operation.overloadpacket is aten.copy_:
        return args[0]
    if not ends_here:
        return result
    result = _mapped(Held, result)
    if result is None:
        return None
    return return_and_correct_aliasing(operation, args, kwargs, result)


class _Factories(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _run(operation, args, kwargs or {})


def _run_and_keep(work):
    work()
    return work


@contextmanager
def standing_in():
    """``torch.tensor`` and ``Generator`` reach a device without the dispatcher."""
    generator = torch.Generator

    def by_way_of_host(make):
        def made(*args, device=None, **kwargs):
            tensor = make(*args, **kwargs)
            return tensor if device is None else tensor.to(device)

        return made

    class HostGenerator(generator):
        def __new__(cls, device="cpu"):
            return generator()

    with (
        _Factories(),
        patch.object(torch, "tensor", by_way_of_host(torch.tensor)),
        patch.object(torch, "as_tensor", by_way_of_host(torch.as_tensor)),
        patch.object(torch, "Generator", HostGenerator),
        patch.object(graphed.GraphedTrainer.__init__, "__defaults__", (_run_and_keep,)),
    ):
        yield DEVICE
