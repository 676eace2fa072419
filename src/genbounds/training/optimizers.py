"""The torch optimiser of a recipe, and its state as named arrays, which need no pickle."""

from collections.abc import Iterable

import torch

from genbounds import optim
from genbounds.core.arrays import Weights
from genbounds.core.errors import GenboundsError
from genbounds.training.recipe import Recipe


def make_optimizer(
    parameters: Iterable[torch.Tensor], recipe: Recipe, on_gpu: bool
) -> torch.optim.Optimizer:
    match recipe.optimizer:
        case "sgd":
            return torch.optim.SGD(parameters, recipe.lr, recipe.momentum)
        case "adam":
            return torch.optim.Adam(parameters, recipe.lr, capturable=on_gpu, fused=True)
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


def restore_state(optimizer: torch.optim.Optimizer, arrays: Weights) -> None:
    state: dict[int, dict[str, torch.Tensor]] = {}
    for label, array in arrays.items():
        index, name = label.split(".", 1)
        state.setdefault(int(index), {})[name] = torch.tensor(array)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
