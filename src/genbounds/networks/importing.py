"""Turn a module that a user passes from Python into a checkpoint, without changing it."""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import prune

from genbounds.core.arrays import Answers, Array, Predictor, Shape, Weights
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.hub import CONFIG, load_pretrained
from genbounds.core.torch_state import seed_torch
from genbounds.networks.adapting import adapted
from genbounds.networks.inputs import usage_of
from genbounds.networks.inspection import compute_the_same
from genbounds.networks.module_architecture import ModuleArchitecture
from genbounds.networks.modules import BATCH_NORMS, as_evaluated, load, predict, weights_of
from genbounds.networks.network import Checkpoint, Network
from genbounds.networks.provenance import check_self_contained, outside_state
from genbounds.networks.weight_files import arrays_in, read_weights
from genbounds.networks.weight_names import check_fit, renamed

InitialWeights = nn.Module | Mapping[str, Any] | str | os.PathLike[str] | None
PARALLEL = (nn.DataParallel, nn.parallel.DistributedDataParallel)
WRAPPED = ({"_orig_mod"}, {"_module"})  # These are the children of torch.compile and of Opacus.
FRESH_STATISTICS = {"running_mean": 0, "running_var": 1, "num_batches_tracked": 0}


def _copied(module: nn.Module) -> nn.Module:
    """Copy the module. Pruning leaves non-leaf tensors on it, which a plain deepcopy refuses."""
    values = (value for part in module.modules() for value in vars(part).values())
    results = [value for value in values if isinstance(value, Tensor) and not value.is_leaf]
    return copy.deepcopy(module, {id(result): result.detach().clone() for result in results})


@dataclass(frozen=True)
class GivenModule(ModuleArchitecture):
    """This architecture makes its modules by copying an existing one."""

    template: nn.Module
    shape: Shape
    name: str = "given"

    @property
    def input_shape(self) -> Shape:
        return self.shape

    def module(self) -> nn.Module:
        return _copied(self.template)

    def predictor(self, weights: Weights, device: str) -> Predictor:
        """Predict on the device where the caller put the model, whatever ``device`` says."""
        return partial(predict, load(self.module(), weights, None))


def plain_copy(model: nn.Module) -> nn.Module:
    """Copy the model without wrappers, in at least single precision, with effective weights. A
    pruning mask has seen the data, so it is merged into the weights that a bound pays for."""
    while True:
        children = dict(model.named_children())
        if not isinstance(model, PARALLEL) and set(children) not in WRAPPED:
            break
        (model,) = children.values()
    module = _copied(model)
    if any(p.dtype in (torch.float16, torch.bfloat16) for p in module.parameters()):
        module.float()
    for part in module.modules():
        for hook in vars(part).pop("autograd_grad_sample_hooks", ()):  # Opacus lists its own.
            hook.remove()
        names = {
            *dict(part.named_parameters(recurse=False)),
            *dict(part.named_buffers(recurse=False)),
        }
        for stem in sorted({name.rpartition("_")[0] for name in names} & set(vars(part))):
            if {f"{stem}_orig", f"{stem}_mask"} <= names:
                prune.remove(part, stem)
            elif {f"{stem}_g", f"{stem}_v"} <= names:
                nn.utils.remove_weight_norm(part, stem)
    return module


def import_network(model: nn.Module, x: Array, answers: Answers = "classes") -> Network:
    """Copy the model. ``x`` shows the shape and the dtype of its inputs."""
    if not isinstance(model, nn.Module):
        raise GenboundsError(f"The model is a {type(model).__name__}. Give a torch.nn.Module.")
    template = plain_copy(model)
    try:
        adapted(template, x, answers)
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        raise GenboundsError(f"The model cannot be applied to x: {error}") from error
    return Network(GivenModule(template, x.shape[1:]), weights_of(template))


class Imported(NamedTuple):
    checkpoint: Checkpoint
    undeclared: str
    """This names an array of the model that ``initial`` lacks, which may have seen the data."""


def from_folder(initial: InitialWeights, model: nn.Module) -> InitialWeights:
    """Load a model's folder as the model itself was loaded, with a new head if it lacks one."""
    is_folder = isinstance(initial, str | os.PathLike) and Path(initial, CONFIG).is_file()
    if not (is_folder and hasattr(type(model), "base_model_prefix")):
        return initial
    seed_torch(0)
    options = {"config": copy.deepcopy(model.config), "ignore_mismatched_sizes": True}
    module: nn.Module = load_pretrained(type(model), Path(str(initial)), **options)[0]
    return module


def _arrays_of(initial: InitialWeights) -> tuple[Weights, dict[str, Array]]:
    """Return its ``state_dict``, and any arrays that it holds outside of that."""
    if isinstance(initial, nn.Module):
        module = plain_copy(initial).eval()
        return weights_of(module), outside_state(module)
    if isinstance(initial, str | os.PathLike):
        return read_weights(Path(initial)), {}
    if not isinstance(initial, Mapping):
        raise GenboundsError(
            f"initial is a {type(initial).__name__}. Give a module, a state_dict, a path or None."
        )
    return arrays_in(initial, "initial"), {}


def import_checkpoint(
    model: nn.Module, x: Array, initial: InitialWeights, answers: Answers = "classes"
) -> Imported:
    """Check that the model and its initial weights belong together, and combine them."""
    network = import_network(model, x, answers)
    module, final = network.architecture.module(), network.weights
    check_self_contained(module, model, x.shape[1:])
    before: Weights = {}
    undeclared: list[str] = []
    if initial is not None:
        given, outside = _arrays_of(from_folder(initial, model))
        before = _fresh_statistics(module, final) | renamed(given, module, "initial")
        buffers = dict(module.named_buffers(remove_duplicate=False))
        undeclared = [name for name in buffers if name in final and name not in before]
        before |= {name: final[name] for name in undeclared}
        check_fit(before, final, "initial")
        before = {name: before[name].astype(final[name].dtype) for name in final}
        if not isinstance(initial, nn.Module):
            before = as_evaluated(network.architecture.module(), before)
        for name, array in outside_state(module).items():
            if not np.array_equal(outside.get(name, ()), array):
                undeclared.append(name)
    for name in network.architecture.parameter_names():
        if not (np.isfinite(final[name]).all() and np.isfinite(before.get(name, 0)).all()):
            raise GenboundsError(f"{name} is not finite: training diverged.")
    return Imported(Checkpoint(network, before), next(iter(undeclared), ""))


def _fresh_statistics(module: nn.Module, like: Weights) -> Weights:
    norms = (name for name, part in module.named_modules() if isinstance(part, BATCH_NORMS))
    named = {
        f"{norm}.{entry}": value for norm in norms for entry, value in FRESH_STATISTICS.items()
    }
    return {name: np.full_like(like[name], value) for name, value in named.items() if name in like}


def with_initial_code(
    checkpoint: Checkpoint, initial: InitialWeights, x: Array
) -> Checkpoint | None:
    """Load the trained weights into the untrained module, so that nothing else that training
    changed can affect a prediction. Return None unless ``initial`` is a module with the same
    names."""
    trained = checkpoint.network
    if not isinstance(initial, nn.Module):
        return None
    shape, model = trained.architecture.input_shape, trained.module()
    template = plain_copy(initial).to(next(model.parameters()))
    if template.state_dict().keys() != trained.weights.keys():
        return None
    for name, parameter in template.named_parameters():
        parameter.requires_grad_(model.get_parameter(name).requires_grad)
    template = adapted(template, x, usage_of(model).answers)
    network = Network(GivenModule(template, shape), trained.weights)
    check_self_contained(network.architecture.module(), initial, shape)
    if not compute_the_same(model, network.module(), x):
        raise NotCovered(
            "With the same state_dict, the model and initial give different outputs, so something "
            "outside it may have seen x. Keep whatever learns in a parameter or with "
            "register_buffer."
        )
    return replace(checkpoint, network=network)
