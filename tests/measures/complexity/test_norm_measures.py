"""The measures from norms, beside naive twins and closed forms."""

import math

import pytest
import torch
from complexity_support import NORMS, M, fitted, measured, naive_norms
from torch import nn

from genbounds.measures.complexity.catalogue import GROUPS
from genbounds.networks.modules import BATCH_NORMS
from genbounds.networks.tracing import fold_batch_norms


@pytest.mark.parametrize("name", NORMS)
def test_a_norm_measure_equals_its_naive_twin(mlp, table, name):
    assert table["value"][name] == pytest.approx((naive_norms(*mlp)[name] / M) ** 0.5, rel=1e-9)
    assert table["note"][name] == ""


def test_a_negative_margin_is_not_made_positive(mlp):
    model, initial, x, y = mlp
    wrong = torch.where(torch.arange(M) < M // 4, (y + 1) % 3, y)
    rows = measured((model, initial, x, wrong), NORMS)
    over_margin = [name for name in NORMS if "margin" in name or name.startswith("spec_")]
    assert list(rows.index[rows["value"].isna()]) == over_margin
    assert rows["note"][over_margin].str.contains("not positive").all()


@pytest.mark.parametrize("stride", [1, 2])
def test_a_convolutions_norm_is_called_an_upper_bound_and_is_one(stride):
    torch.manual_seed(0)
    convolution = nn.Conv2d(2, 3, 3, stride, padding=1, bias=False)
    head = nn.Linear(3 * (6 // stride) ** 2, 3)
    problem = fitted(nn.Sequential(convolution, nn.ReLU(), nn.Flatten(), head), (2, 6, 6), steps=5)
    matrix = convolution(torch.eye(72).double().view(72, 2, 6, 6)).flatten(1)
    exact = math.prod(float(torch.linalg.norm(k.detach(), 2)) for k in (matrix, head.weight))
    rows = measured(problem, ["prod_of_spec", "prod_of_fro"])
    assert exact < rows["value"]["prod_of_spec"] * M**0.5 < 1.25 * exact
    assert list(rows["note"]) == ["a convolution's spectral norm is an upper bound", ""]


def test_batch_norm_is_folded_into_the_layer_before_it():
    torch.manual_seed(0)
    problem = fitted(nn.Sequential(nn.Linear(5, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 3)))
    fused = [
        nn.Sequential(nn.utils.fuse_linear_bn_eval(*model.eval()[:2]), *model[2:])
        for model in problem[:2]
    ]
    names = [*NORMS, *GROUPS["noise"], *GROUPS["sharpness"]]
    values = [measured(k, names)["value"] for k in (problem, (*fused, *problem[2:]))]
    assert list(values[0]) == pytest.approx(list(values[1]))


class Tied(nn.Module):
    """Its first layer's weights also serve after the batch norm."""

    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(5, 8), nn.BatchNorm1d(8), nn.Linear(5, 3)

    def forward(self, x):
        return self.last(self.norm(self.first(x)).relu() @ self.first.weight)


def head(inputs):
    return nn.ReLU(), nn.Flatten(), nn.Linear(inputs, 3)


def rectifying(norm):
    norm.register_forward_hook(lambda part, inputs, output: output.relu())
    return norm


@pytest.mark.parametrize(
    ("parts", "shape", "left"),
    [
        (lambda: [nn.Conv3d(1, 2, 2), nn.BatchNorm3d(2), *head(16)], (1, 3, 3, 3), 0),
        (lambda: [nn.Conv1d(1, 2, 2, bias=False), nn.BatchNorm1d(2), *head(6)], (1, 4), 0),
        (lambda: [nn.LayerNorm(5), nn.Linear(5, 4), nn.Dropout(), nn.BatchNorm1d(4)], (5,), 0),
        (
            lambda: [
                *(nn.Flatten(0, 1), nn.Linear(5, 4), nn.BatchNorm1d(4)),
                *(nn.Unflatten(0, (-1, 2)), *head(8)),
            ],
            (2, 5),
            0,
        ),
        (lambda: [nn.Linear(5, 4), nn.BatchNorm1d(4), *head(16)], (4, 5), 1),  # along other axes
        (lambda: [nn.Linear(5, 4), rectifying(nn.BatchNorm1d(4)), nn.Linear(4, 3)], (5,), 1),
        (lambda: [nn.Linear(5, 4), norm := nn.BatchNorm1d(4), nn.Linear(4, 4), norm], (5,), 1),
        (lambda: [Tied()], (5,), 1),
    ],
)
def test_folding_keeps_the_logits_of_modules_that_no_norm_bound_covers(parts, shape, left):
    torch.manual_seed(0)
    model, _, x, _ = fitted(nn.Sequential(*parts()), shape, steps=5)
    expected = model(x)
    folded = fold_batch_norms(model, x[:8].numpy())
    torch.testing.assert_close(folded(x), expected)
    assert sum(isinstance(part, BATCH_NORMS) for part in folded.modules()) == left


class SkipPastNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(5, 8), nn.BatchNorm1d(8), nn.Linear(8, 3)

    def forward(self, x):
        hidden = self.first(x)
        return self.last((self.norm(hidden) + hidden).relu())


def test_a_batch_norm_with_a_skip_around_it_is_not_folded():
    torch.manual_seed(0)
    model, *_ = problem = fitted(SkipPastNorm())
    rows = measured(problem, ["param_norm", "path_norm", "prod_of_fro"])
    squares = sum(
        float(layer.weight.detach().square().sum()) for layer in (model.first, model.last)
    )
    assert rows["value"]["param_norm"] == pytest.approx((squares / M) ** 0.5)
    assert "cannot be folded" in rows["note"]["path_norm"]
    assert "ignores the skips" in rows["note"]["prod_of_fro"]


def test_attention_gets_the_measures_that_need_no_layers_and_a_reason_for_the_rest():
    torch.manual_seed(0)
    block = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0, batch_first=True)
    model = nn.Sequential(block, nn.Flatten(), nn.Linear(8, 3))
    rows = measured(fitted(model, (2, 4), m=90, steps=40, dtype=torch.float32))
    layered = [name for name in NORMS if any(k in name for k in ("spec", "_of_", "path"))]
    assert list(rows.index[rows["value"].isna()]) == layered
    assert rows["note"][layered].str.contains("layer 0").all()


def test_a_product_beyond_floats_is_taken_in_logarithms():
    layers = [nn.Linear(1, 1, bias=False).double() for _ in range(200)]
    for layer, weight in zip(layers, [1e-3] * 100 + [1e3] * 100, strict=True):
        layer.weight.data.fill_(weight)
    problem = (nn.Sequential(*layers), None, torch.ones(4, 1).double(), torch.ones(4).long())
    rows = measured(problem, ["prod_of_spec", "sum_of_fro", "fro_dist"])
    assert list(rows["value"][:2]) == pytest.approx([0.5, (200 / 4) ** 0.5])
    assert "initial weights" in rows["note"]["fro_dist"]
