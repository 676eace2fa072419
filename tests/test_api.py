"""The public names, as a user's script calls them."""

import copy
from importlib.metadata import version

import numpy as np
import pytest
import torch
from library_support import Functional, chain
from torch import nn

import genbounds


def trained(model, n=1000):
    torch.manual_seed(0)
    x = torch.randn(n, 4)
    y, initial = (x[:, 0] > 0).long(), copy.deepcopy(model.state_dict())
    optimizer = torch.optim.SGD(model.parameters(), 0.5)
    for _ in range(60):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return model, initial, x, y


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def convolutional():
    layers = [nn.Conv1d(1, 2, 3), nn.Flatten(), nn.ReLU(), nn.Linear(4, 2)]
    return nn.Sequential(nn.Unflatten(1, (1, 4)), *layers)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: chain(nn.BatchNorm1d(16), nn.ReLU()), "BatchNorm1d"),
        (convolutional, "is not a dense layer"),
        (lambda: chain(nn.Tanh()), "Tanh"),
        (chain, "no ReLU between"),
        (lambda: Functional(skip=True), "branches"),
        (lambda: Functional(lambda x: 2 * torch.relu(x)), "mul"),
    ],
)
def test_faults_6_and_10_other_layers_get_no_norm_bound_and_no_certificate(make, words):
    arguments = trained(make(), 50)
    table = genbounds.margin_bounds(*arguments).set_index("bound")
    assert table["value"].dropna().index.tolist() == ["parameter_count"]
    assert words in table.loc["bartlett17", "note"]
    with pytest.raises(genbounds.NotCovered, match=words):
        genbounds.certify(*arguments)


def test_bounds_of_a_model_trained_elsewhere():
    model, initial, x, y = trained(chain(nn.ReLU(), nn.Dropout()))

    def spread(weights, initial, margins):
        return margins.std()

    table = genbounds.margin_bounds(model, initial, x, y, bounds=["neyshabur19", spread], gamma=2)
    assert model.training
    first, head = model[0].weight, model[3].weight
    moved = (first - initial["0.weight"]).norm() + torch.linalg.matrix_norm(initial["0.weight"], 2)
    assert table["margin_rule"].tolist() == ["target", "median", "none"]
    assert table["value"][0] == pytest.approx(
        (head.norm() * moved).item() / 2 / 1000**0.5, rel=1e-5
    )
    margins = (model.eval()(x).diff()[:, 0] * (2 * y - 1)).detach().numpy()
    assert table["value"][2] == pytest.approx(margins.std(), rel=1e-5)


def test_one_call_certifies_a_dense_model():
    model, initial, x, y = trained(chain(nn.ReLU(), nn.Dropout()))
    state = torch.get_rng_state()
    certificate = genbounds.certify(model, initial, x, y, epochs=10, mc_draws=20_000)
    assert torch.equal(state, torch.get_rng_state())
    assert certificate.terms["mc_error"] < certificate.value < 0.3
    assert (certificate.confidence, certificate.terms["n"]) == (0.965, 1000)
    np.testing.assert_array_equal(certificate.prior.mean["3.weight"], initial["3.weight"])


def test_fault_1_a_prior_that_saw_the_examples_is_refused():
    model, initial, x, y = trained(chain(nn.ReLU()), 50)
    with pytest.raises(genbounds.GenboundsError, match="equal the trained ones"):
        genbounds.certify(model, model.state_dict(), x, y)
    with pytest.raises(genbounds.NotCovered, match="has seen 5 of the examples"):
        genbounds.certify(model, initial, x, y, prior_data=x[:5].numpy())


def test_bad_arguments_are_named():
    model, initial, x, y = trained(chain(nn.ReLU()), 50)
    for arguments, options, words in [
        ((initial, x, y), {"delta": 0}, "between 0 and 1"),
        ((initial, x, y[1:]), {}, "one label for each"),
        ((initial, x, 2 * y - 1), {}, "class numbers"),
        ((initial, x, y + 1), {}, "class 2"),
        ((initial, x[:, :3], y), {}, "cannot be applied"),
        (({}, x, y), {}, "no 0.weight"),
    ]:
        for call in (genbounds.certify, genbounds.margin_bounds):
            with pytest.raises(genbounds.GenboundsError, match=words):
                call(model, *arguments, **options)


def test_dir_lists_the_public_names_and_each_of_them_loads():
    released = {"Certificate", "GenboundsError", "NotCovered", "certify", "margin_bounds"}
    assert {*released, "optim", "to_latex", "__version__"} <= set(dir(genbounds))
    assert set(dir(genbounds)) == {*genbounds.__all__, "__version__"}
    for name in genbounds.__all__:
        assert getattr(genbounds, name).__name__.removeprefix("genbounds.") == name
    with pytest.raises(AttributeError, match="no attribute 'certifi'"):
        _ = genbounds.certifi


def test_the_version_is_that_of_the_installed_package():
    assert genbounds.__version__ == version("genbounds")
