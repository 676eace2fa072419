"""Models that compute the same function get the same values, or a note on why they cannot."""

import copy
import math

import loralib
import numpy as np
import pytest
import torch
from library_support import chain, trained
from opacus import GradSampleModule
from torch import nn
from torch.autograd.function import once_differentiable
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

import genbounds
from genbounds.core.errors import GenboundsError
from genbounds.networks.importing import import_network
from genbounds.networks.weight_names import weights_from


class Wrapped(nn.Module):
    """It computes ``function(parts, x)``."""

    def __init__(self, function, parts):
        super().__init__()
        self.function, self.parts = function, parts

    def forward(self, x):
        return self.function(self.parts, x)


@pytest.fixture(scope="module")
def plain():
    torch.manual_seed(0)
    model, _, x, y = trained(chain(nn.ReLU()), 200)
    return model, x, y


def measured(model, x, y, *names):
    table = genbounds.complexity_measures(model, None, x, y, measures=names)
    return table.value.tolist(), table.note.fillna("").tolist()


def test_bytes_stay_bytes():
    def scaled(layer, x):
        return layer(x / 255 if x.dtype == torch.uint8 else x)

    layer, x = nn.Linear(1, 2), torch.arange(256, dtype=torch.uint8)[:, None]
    layer.load_state_dict({"weight": torch.tensor([[0.0], [1]]), "bias": torch.tensor([0.5, 0])})
    found = genbounds.hold_out_bound(Wrapped(scaled, layer), x, x[:, 0] > 127, delta=0.05)
    assert found.value == pytest.approx(1 - 0.05 ** (1 / 256))  # This is the bound for no error.


@pytest.mark.parametrize(
    "ending",
    [
        lambda z: (z[:, 1] - z[:, 0]).sigmoid().clamp(1e-6, 1 - 1e-6),
        lambda z: ((z[:, 1] - z[:, 0]).sigmoid() + (2 * (z[:, 1] - z[:, 0])).sigmoid()) / 2,
        lambda z: z.softmax(1)[:, 1],
    ],
)
def test_one_probability_is_cut_at_a_half(plain, ending):
    model, x, y = plain
    found = genbounds.hold_out_bound(Wrapped(lambda net, x: ending(net(x)), model), x, y)
    assert found.value == genbounds.hold_out_bound(model, x, y).value < 0.1


@pytest.mark.parametrize(
    "ending",
    [
        lambda z: z.softmax(1),
        lambda z: z.softmax(1).clamp(1e-9, 1),
        lambda z: z.softmax(1) + 1e-8,
        lambda z: z.exp() / z.exp().sum(1, keepdim=True),
    ],
)
def test_probabilities_are_known_by_their_values(plain, ending):
    def own(model, x, y, loss):
        return loss(model(x), y)

    model, x, y = plain
    values, _ = measured(Wrapped(lambda net, x: ending(net(x)), model), x, y, "cross_entropy", own)
    assert values == pytest.approx([nn.functional.cross_entropy(model(x), y).item()] * 2, rel=1e-3)


def test_an_adapter_that_merges_in_evaluation_mode_is_loaded_first(tmp_path):
    def make():
        return nn.Sequential(loralib.Linear(4, 2, r=2))

    model, _, x, _ = trained(make(), 200)
    torch.save(model.state_dict(), tmp_path / "a.pt")
    network = import_network(make(), x.numpy())
    loaded = network.with_weights(weights_from(tmp_path / "a.pt", network))
    np.testing.assert_allclose(loaded.predictor()(x.numpy()), model(x).detach(), atol=1e-4)


def test_one_rank_of_a_distributed_loader_is_refused(plain):
    model, *rows = plain
    dataset = TensorDataset(*rows)
    loader = DataLoader(dataset, 16, sampler=DistributedSampler(dataset, 4, 0))
    with pytest.raises(GenboundsError, match=r"one of 4 parts.*Pass its dataset"):
        genbounds.hold_out_bound(model, loader)
    assert genbounds.hold_out_bound(model, loader.dataset).terms["n"] == 200


class OnceTanh(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(y := x.tanh())
        return y

    @staticmethod
    @once_differentiable
    def backward(context, gradient):
        return gradient * (1 - context.saved_tensors[0] ** 2)


@pytest.mark.filterwarnings("ignore:None of the inputs have requires_grad")
@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda net, x: net[2](OnceTanh.apply(net[0](x))), "hessian_top"),
        (lambda net, x: net[2](checkpoint(net[:2], x, use_reentrant=True)), "gradient_noise"),
    ],
)
def test_a_wrong_derivative_gives_no_value(function, name):
    model, _, x, y = trained(chain(nn.Tanh()), 100)
    (value,), (note,) = measured(Wrapped(function, model), x, y, name)
    assert np.isnan(value)
    assert "finite differences" in note


def test_a_right_backward_pass_of_your_own_keeps_its_value():
    model, _, x, y = trained(chain(nn.Tanh()), 100)
    own = Wrapped(lambda net, x: net[2](OnceTanh.apply(net[0](x))), model)
    values = [measured(k, x, y, "gradient_noise")[0] for k in (own, model)]
    assert values[0] == pytest.approx(values[1], rel=1e-4)


def test_batch_norm_without_running_statistics_gets_a_note():
    model, _, x, y = trained(chain(nn.BatchNorm1d(16, track_running_stats=False)), 100)
    values, notes = measured(model, x, y, "gradient_noise", "cross_entropy")
    assert np.isnan(values).all()
    assert all("batch" in note for note in notes)


def test_the_hooks_of_opacus_change_nothing(plain):
    model, x, y = plain
    names = "gradient_noise", "hessian_top", "path_norm"
    hooked = GradSampleModule(copy.deepcopy(model))
    expected = measured(model, x, y, *names)[0]
    assert measured(hooked, x, y, *names)[0] == pytest.approx(expected, rel=1e-4)
    assert measured(hooked._module, x, y, *names)[0] == pytest.approx(expected, rel=1e-4)


def test_a_constant_in_forward_counts_as_in_the_next_weights(plain):
    model, x, y = plain
    smaller = copy.deepcopy(model)
    smaller[2].weight.data /= 4
    scaled = Wrapped(lambda net, x: net[2](4 * net[0](x).relu()), smaller)
    names = "prod_of_spec", "prod_of_fro", "path_norm"
    assert measured(scaled, x, y, *names)[0] == pytest.approx(measured(model, x, y, *names)[0])


def test_an_adapter_that_is_not_merged_gets_a_note(plain):
    _, x, y = plain
    parts = nn.ModuleList([nn.Linear(4, 2), nn.Linear(4, 1, False), nn.Linear(1, 2, False)])
    adapted = Wrapped(lambda net, x: net[0](x) + net[2](net[1](x)), parts)
    assert "LoRA" in measured(adapted, x, y, "path_norm")[1][0]


def test_path_norms_of_a_chain_with_max_pooling():
    """The bound's theorem needs activations of single numbers. The measure squares the weights."""
    model = nn.Sequential(nn.Conv2d(1, 1, 1, bias=False), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten())
    model.append(nn.Linear(1, 2, bias=False))
    model[0].weight.data.fill_(3)
    model[4].weight.data = torch.tensor([[2.0], [1.0]])
    x, y = torch.rand(8, 1, 2, 2), torch.zeros(8, dtype=int)
    bounds = genbounds.margin_bounds(model, None, x, y, bounds=["path_norm", "golowich18"])
    assert bounds.note.str.contains("MaxPool2d").all()
    assert measured(model, x, y, "path_norm")[0] == pytest.approx([math.sqrt(9 * (4 + 1) / 8)])
