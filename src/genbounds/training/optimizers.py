"""Build a recipe's torch optimiser, and save its state as named arrays."""

import io
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from genbounds import optim
from genbounds.core.arrays import Weights
from genbounds.core.errors import GenboundsError
from genbounds.core.usercode import UserObject
from genbounds.training.recipe import Recipe

WHOLE_STATE = "state_dict"


def _own_optimizer(
    code: UserObject, parameters: Iterable[torch.Tensor], options: dict[str, Any]
) -> torch.optim.Optimizer:
    make = code.load()
    with code.reporting_errors():
        optimizer = make(list(parameters), **options)
    if not isinstance(optimizer, torch.optim.Optimizer):
        raise GenboundsError(f"{code.path}:{code.object} must give a torch.optim.Optimizer.")
    return optimizer


def make_optimizer(
    parameters: Iterable[torch.Tensor], recipe: Recipe, on_gpu: bool
) -> torch.optim.Optimizer:
    lr, decay = recipe.lr, recipe.weight_decay
    match recipe.optimizer:
        case "sgd" if recipe.output_bias_lr:
            *others, bias = parameters
            groups: list[dict[str, Any]] = [
                {"params": others},
                {"params": [bias], "lr": recipe.output_bias_lr},
            ]
            return torch.optim.SGD(groups, lr, recipe.momentum, weight_decay=decay)
        case "sgd":
            return torch.optim.SGD(parameters, lr, recipe.momentum, weight_decay=decay)
        case "adam" | "adamw":
            kind = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
            return kind(parameters, lr, weight_decay=decay, capturable=on_gpu, fused=True)
        case "own":
            assert recipe.own_optimizer is not None
            return _own_optimizer(recipe.own_optimizer, parameters, recipe.options)
        case "sgld":
            return optim.SGLD(parameters, recipe.lr, **recipe.options)
        case "entropy_sgd":
            return optim.EntropySGD(parameters, recipe.lr, recipe.momentum, **recipe.options)
        case "entropy_sgld":
            return optim.EntropySGLD(parameters, lr=recipe.lr, **recipe.options)
        case "one_step":
            raise GenboundsError("one_step fits the models linear and exponential only.")


def flatten_state(optimizer: torch.optim.Optimizer) -> Weights:
    return {
        f"{index}.{name}": value.cpu().numpy().copy()
        for index, entries in optimizer.state_dict()["state"].items()
        for name, value in entries.items()
        if value is not None
    }


def _without_numpy(value: Any) -> Any:
    """Torch's safe loader refuses NumPy's numbers, such as a learning rate from ``np.sqrt``."""
    match value:
        case np.generic():
            return value.item()
        case np.ndarray() if not value.ndim:
            return value.item()
        case dict():
            return {key: _without_numpy(item) for key, item in value.items()}
        case list() | tuple() if type(value) in (list, tuple):
            return type(value)(map(_without_numpy, value))
    return value


def whole_state(optimizer: torch.optim.Optimizer) -> Weights:
    """Serialise a user's optimiser whole, as its state may be nested or lie in its groups."""
    torch.save(_without_numpy(optimizer.state_dict()), buffer := io.BytesIO())
    return {WHOLE_STATE: np.frombuffer(buffer.getvalue(), np.uint8)}


def restore_state(optimizer: torch.optim.Optimizer, arrays: Weights) -> None:
    if WHOLE_STATE in arrays:
        buffer = io.BytesIO(arrays[WHOLE_STATE].tobytes())
        optimizer.load_state_dict(torch.load(buffer, "cpu", weights_only=True))
        return
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    state: dict[int, dict[str, torch.Tensor]] = {}
    for label, array in arrays.items():
        index, name = label.split(".", 1)
        tensor, parameter = torch.tensor(array), parameters[int(index)]
        if tensor.ndim and tensor.shape == parameter.shape:
            # Fused steps pair a parameter with its state by their places in memory.
            tensor = torch.empty_like(parameter, dtype=tensor.dtype).copy_(tensor)
        state.setdefault(int(index), {})[name] = tensor
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
