from typing import Any

from numpy.random import Generator
from torch import nn, optim


def net(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 5), nn.ReLU(), nn.Dropout(0.1), nn.Linear(5, outputs))


def normalised(inputs: int, outputs: int) -> nn.Module:
    body = [nn.Linear(inputs, 5), nn.BatchNorm1d(5), nn.GELU()]
    return nn.Sequential(*body, nn.Linear(5, outputs), nn.Sigmoid())


def linear(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs))


def rmsprop(parameters: list[nn.Parameter], lr: float) -> optim.Optimizer:
    return optim.RMSprop(parameters, lr)


def draw(count: int, rng: Generator) -> tuple[Any, Any]:
    y = rng.integers(2, size=count)
    return rng.normal(size=(count, 3)) + y[:, None], y
