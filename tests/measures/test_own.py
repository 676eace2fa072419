"""A user's function gets what its parameters name, and nothing by position."""

import math

import pytest
import torch
from complexity_support import linear
from library_support import chain, trained
from torch import nn

import genbounds
from genbounds.measures.own import named_arguments


@pytest.mark.parametrize(
    ("function", "names"),
    [
        (lambda weights, initial, margins, gamma: 0, ["weights", "initial", "margins", "gamma"]),
        (lambda model, x, y: 0, ["model", "x", "y"]),
        (lambda model, rho=0.05, steps=3: 0, ["model"]),
        (lambda x, *, model, **others: 0, ["x", "model"]),
        (lambda weights, initial, p=2: 0, ["weights", "initial"]),
        (lambda margins, q=None, eps=None: 0, ["margins"]),
    ],
)
def test_a_function_gets_what_it_names(function, names):
    assert named_arguments(function, "f") == names


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda modle, x: 0, "asks for 'modle'.*Did you mean 'model'"),
        (lambda model, x, labels: 0, "asks for 'labels'"),
        (lambda weights, initial, margins, rho: 0, "asks for 'rho'"),
        (lambda w, z, margins: 0, "asks for 'w'.*weights, initial, margins.*by name"),
        (lambda weights, *rest: 0, "takes 'rest' by position"),
        (lambda weights, /, margins: 0, "takes 'weights' by position"),
        (lambda: 0, "asks for nothing"),
        (3, "Name a function"),
    ],
)
def test_a_wrong_signature_is_refused(function, words):
    with pytest.raises(genbounds.GenboundsError, match=words):
        named_arguments(function, "f")


def own_bounds(*problem, functions):
    return genbounds.margin_bounds(*problem, bounds=functions)


def own_measures(*problem, functions):
    return genbounds.complexity_measures(*problem, measures=functions)


both_calls = pytest.mark.parametrize("call", [own_bounds, own_measures])


@both_calls
def test_model_is_a_module_and_a_row_says_if_weights_leave_out_buffers(call):
    problem, seen = trained(chain(nn.BatchNorm1d(16), nn.ReLU()), 50), {}

    def of_model(model, initial_model, margins):
        return model[1].num_batches_tracked - initial_model[1].num_batches_tracked

    def of_weights(weights, initial, margins):
        seen["weights"] = set(weights)
        return 0

    def of_both(model, initial, margins):
        seen["both"] = type(model), set(initial)
        return 0

    table, net = call(*problem, functions=[of_model, of_weights, of_both]), problem[0]
    names = set(dict(net.named_parameters()))
    assert seen == {"weights": names, "both": (nn.Sequential, names)}
    assert table["value"][0] == net[1].num_batches_tracked > 0
    assert list(table["note"].str.contains("without the rest")) == [False, True, True]


@both_calls
def test_a_model_with_one_output_has_the_logistic_loss(call):
    x, y = torch.tensor([[1.0, 0.0], [0.0, -1.0]]).double(), torch.tensor([1, 0])

    def training_loss(model, x, y, loss, weights):
        return loss(model(x), y)

    (row,) = call(*linear([2.0, 2.0]), x, y, functions=[training_loss]).itertuples()
    assert (row.value, row.note) == (pytest.approx(math.log2(1 + math.exp(-2))), "")
