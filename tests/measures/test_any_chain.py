"""Norm bounds of modules with pooling, batch norm, other activations and skips."""

import copy
import math

import numpy as np
import pytest
import torch
from library_support import Functional, chain, trained
from torch import nn
from torch.nn import functional

import genbounds
from genbounds.core.arrays import Examples
from genbounds.measures.norms import measure_norms
from genbounds.networks.image_models import LeNet, ResNet
from genbounds.networks.importing import import_checkpoint
from genbounds.networks.operations import SLOPES
from genbounds.networks.tracing import steps_of


@pytest.mark.parametrize("name", [name for name in SLOPES if hasattr(functional, name)])
def test_no_activation_is_steeper_than_its_listed_slope(name):
    z = torch.linspace(-8, 8, 160_001, dtype=torch.float64)
    steepest = (getattr(functional, name)(z).diff() / z.diff()).abs().max()
    assert 0.99 * SLOPES[name] < steepest < SLOPES[name] + 1e-9


@pytest.mark.parametrize(
    "pool",
    [
        nn.MaxPool2d(2),
        nn.MaxPool2d(3, 1, 1),
        nn.MaxPool2d(3, 2, ceil_mode=True),
        nn.AdaptiveMaxPool2d(4),
        nn.AvgPool2d(3, 2, 1, count_include_pad=False),
        nn.AdaptiveAvgPool2d(3),
        nn.ReflectionPad2d(2),
    ],
)
def test_no_pooling_stretches_by_more_than_its_constant(pool):
    _, step = steps_of(nn.Sequential(nn.Conv2d(1, 1, 1), pool), (1, 7, 7))
    for peak in torch.eye(49).reshape(49, 1, 1, 7, 7):
        jacobian = torch.func.jacrev(pool)(peak + 0.1 * torch.rand(7, 7)).reshape(-1, 49)
        assert torch.linalg.matrix_norm(jacobian, 2) <= step.lipschitz * (1 + 1e-6)


@pytest.mark.parametrize(
    "architecture",
    [
        LeNet(inputs=64, outputs=2, channels=(3,), hidden=(5,)),
        ResNet(inputs=64, outputs=2, channels=(2, 3)),
    ],
)
def test_the_product_of_the_norms_bounds_the_networks_slope(architecture):
    model, initial, x, y = trained(architecture.module(), 30, (1, 8, 8))
    checkpoint, _ = import_checkpoint(model, np.zeros((1, 1, 8, 8)), initial)
    levels = measure_norms(checkpoint, Examples(x.numpy(), y.numpy())).levels
    product = levels.lipschitz * math.prod(matrix.spectral for matrix in levels.matrices)
    for image in x:
        jacobian = torch.func.jacrev(model.eval())(image[None]).reshape(2, 64)
        assert torch.linalg.matrix_norm(jacobian, 2) <= product
    table = genbounds.margin_bounds(model, initial, x, y).set_index("bound")
    assert table.loc["bartlett17", ["value", "guarantee"]].notna().all()
    assert (table["value"].isna() == (table["note"] != "")).all()


def test_batch_norm_counts_as_torch_fuses_it():
    model = chain(nn.BatchNorm1d(16), nn.ReLU())
    initial = copy.deepcopy(model).eval()
    _, _, x, y = trained(model, 50)
    fused = [
        nn.Sequential(nn.utils.fuse_linear_bn_eval(k[0], k[1]), *k[2:])
        for k in (model.eval(), initial)
    ]
    found, expected = (
        genbounds.margin_bounds(*pair, x, y).set_index("bound")
        for pair in ((model, initial), fused)
    )
    numbers = (table[["value", "guarantee"]].drop("parameter_count") for table in (found, expected))
    np.testing.assert_allclose(*numbers, rtol=1e-4)


def test_a_skip_is_a_chain_of_block_matrices():
    model, initial, x, y = trained(Functional(skip=True), 50)
    table = genbounds.margin_bounds(model, initial, x, y, gamma=1, margin_rules=["target"])
    body, head = model.body.weight.detach(), model.head.weight.detach()
    spectral = [torch.linalg.matrix_norm(k, 2) for k in (torch.cat([torch.eye(4), body]), head)]
    moved = [(body - initial["body.weight"]), (head - initial["head.weight"])]
    ratios = sum((k.norm(dim=1).sum() / s) ** (2 / 3) for k, s in zip(moved, spectral, strict=True))
    expected = math.sqrt(2) * math.prod(spectral) * ratios**1.5 / math.sqrt(50)
    assert table["value"][0] == pytest.approx(expected.item(), rel=1e-5)
    assert "ends a skip" in table["note"][1]


def test_a_layer_with_no_lipschitz_constant_is_named_and_the_count_stays():
    table = genbounds.margin_bounds(*trained(chain(nn.LayerNorm(16)), 50)).set_index("bound")
    assert table["value"].dropna().to_dict() == {"parameter_count": math.sqrt(146 / 50)}
    assert "layer 1 (LayerNorm)" in table.loc["bartlett17", "note"]
