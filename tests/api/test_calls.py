"""The public names, as a user's script calls them."""

from importlib.metadata import version

import numpy as np
import pytest
import torch
from library_support import audited, chain, trained
from torch import nn
from torch.utils import data

import genbounds
from genbounds.networks.modules import weights_of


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
    with pytest.raises(genbounds.NotCovered, match="has seen 5 of the scored examples"):
        genbounds.certify(model, initial, x, y, prior_data=x[:5].numpy())


def test_bad_arguments_are_named():
    model, initial, x, y = trained(chain(nn.ReLU()), 50)
    for arguments, options, words in [
        ((initial, x, y), {"delta": 0}, "delta: 0 is not allowed"),
        ((initial, x, y[1:]), {}, "one label for each"),
        ((initial, x, 2 * y - 1), {}, "class numbers"),
        ((initial, x, y + 1), {}, "class 2"),
        ((initial, x[:, :3], y), {}, "cannot be applied"),
        (({}, x, y), {}, "no 0.bias, 0.weight"),
    ]:
        for call in (genbounds.certify, genbounds.margin_bounds):
            with pytest.raises(genbounds.GenboundsError, match=words):
                call(model, *arguments, **options)


def test_dir_lists_the_public_names_and_each_of_them_loads():
    released = {"Certificate", "GenboundsError", "NotCovered", "certify", "margin_bounds"}
    assert {*released, "optim", "to_latex", "__version__"} <= set(dir(genbounds))
    assert set(dir(genbounds)) == {*genbounds.__all__, "__version__"}
    for name in genbounds.__all__:
        assert getattr(genbounds, name).__name__.rpartition(".")[2] == name
    with pytest.raises(AttributeError, match="no attribute 'certifi'"):
        _ = genbounds.certifi


def test_the_version_is_that_of_the_installed_package():
    assert genbounds.__version__ == version("genbounds")


QUICK = {"epochs": 2, "mc_draws": 2000}


def test_a_dataset_or_loader_gives_the_result_of_its_arrays():
    model, initial, x, y = trained(chain(nn.ReLU()), 100)
    dataset, expected = data.TensorDataset(x, y), genbounds.certify(model, initial, x, y, **QUICK)
    padded = data.TensorDataset(torch.cat([x, -x]), torch.cat([y, y]))
    for given in (
        dataset,
        data.DataLoader(dataset, 32, shuffle=True, drop_last=True),
        data.DataLoader(padded, 7, sampler=data.SubsetRandomSampler(range(100))),
        data.DataLoader([{"label": b, "image": a} for a, b in dataset], 9),
    ):
        assert genbounds.certify(model, initial, given, **QUICK).terms == expected.terms


def test_a_loader_that_repeats_or_augments_is_refused():
    model, initial, x, y = trained(chain(nn.ReLU()), 50)

    class Jittered(data.TensorDataset):
        def __getitem__(self, row):
            return x[row] + torch.randn(4), y[row]

    sampler = data.WeightedRandomSampler(1 + y, 20, replacement=False)
    with pytest.raises(genbounds.NotCovered, match="weights or repeats"):
        genbounds.certify(
            model, initial, data.DataLoader(data.TensorDataset(x, y), sampler=sampler)
        )
    with pytest.raises(genbounds.NotCovered, match="other inputs each time"):
        genbounds.certify(model, initial, Jittered(x, y))


@pytest.mark.parametrize(("middle", "axes"), [(nn.ReLU, "principal"), (nn.GELU, "weights")])
def test_a_certificate_predicts_samples_and_saves_the_certified_predictor(middle, axes, tmp_path):
    model, initial, x, y = trained(chain(middle()), 400)
    before, state = weights_of(model), torch.get_rng_state()
    found = genbounds.certify(
        model, initial, x, y, epochs=4, mc_draws=2000, axes=axes, test=(x, 1 - y)
    )
    error = found.terms["mc_error"]
    assert found.terms["test_error"] == pytest.approx(1 - error, abs=0.03)
    predicted = torch.stack([found.predict(x, seed=seed) for seed in range(20)])
    sampled = torch.stack([found.sample(seed=seed)(x).argmax(1) for seed in range(100)])
    for classes in (predicted, sampled):
        assert (classes != y).float().mean() == pytest.approx(error, abs=0.025)
    assert torch.equal(found.predict(x, seed=3), predicted[3])
    assert audited(found, tmp_path).word == "ok"
    np.testing.assert_equal(weights_of(model), before)
    assert torch.equal(state, torch.get_rng_state())
    assert model.training
    assert all(parameter.requires_grad for parameter in model.parameters())


def test_every_risk_can_be_imported_from_its_public_module():
    from genbounds.risks import Absolute
    from genbounds.task import risks

    assert Absolute is risks.Absolute
    assert set(risks.RISKS.values()) <= {
        getattr(genbounds.risks, k) for k in genbounds.risks.__all__
    }
