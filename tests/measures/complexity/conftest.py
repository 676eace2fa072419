"""One fitted MLP, and the table of all its measures."""

import pytest
import torch
from complexity_support import DELTA, fitted, measured
from torch import nn


@pytest.fixture(scope="module")
def mlp():
    torch.manual_seed(0)
    parts = [nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 6), nn.ReLU(), nn.Linear(6, 3)]
    return fitted(nn.Sequential(*parts))


@pytest.fixture(scope="module")
def table(mlp):
    return measured(mlp, delta=DELTA)
