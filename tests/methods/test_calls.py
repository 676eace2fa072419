"""The calls ``code_length`` and ``disagreement``."""

import copy

import h5py
import pytest
import torch
from library_support import audited, chain, coin_flips, fitted, mlp, trained
from scipy.stats import beta
from sklearn.svm import SVC
from torch import nn

import genbounds
from genbounds.verify.audit import verdicts_on_files

QUICK = {"dimension": 30, "epochs": 3}


@pytest.fixture(scope="module")
def problem():
    torch.manual_seed(0)
    initial = copy.deepcopy(model := chain(nn.ReLU()))
    model, _, x, y = trained(model)
    return model, genbounds.code_length(initial, x, y, **QUICK), x, y, torch.randn(2000, 4)


def test_a_code_is_certified_by_its_bits_and_the_errors_of_the_network_it_gives(problem, tmp_path):
    _, coded, x, y, _ = problem
    errors = int((coded.sample()(x).argmax(1) != y).sum())
    assert coded.terms["errors"] == errors == int((coded.predict(x) != y).sum())
    expected = beta.isf(0.035 / 2 ** coded.terms["bits"], errors + 1, 1000 - errors)
    assert coded.value == pytest.approx(expected)
    assert coded.value < 0.4
    assert audited(coded, tmp_path).word == "ok"


def test_a_code_from_weights_that_saw_the_examples_is_refused():
    x, y = coin_flips(200)
    with pytest.raises(genbounds.NotCovered, match="The initial weights were trained"):
        genbounds.code_length(fitted(mlp(), x, y), x, y, **QUICK)


def test_disagreement_adds_a_bound_on_the_differences_to_the_surrogates(problem, tmp_path):
    model, coded, *_, unlabelled = problem
    found = genbounds.disagreement(model, coded, unlabelled)
    differences = int((model(unlabelled).argmax(1) != coded.predict(unlabelled)).sum())
    expected = coded.value + beta.isf(0.01, differences + 1, 2000 - differences)
    assert (found.value, found.confidence) == (pytest.approx(expected), 0.955)
    assert found.terms["test_error"] is None
    assert torch.equal(found.predict(unlabelled), model(unlabelled).argmax(1))
    assert audited(found, tmp_path).word == "ok"

    with h5py.File(tmp_path / "certificate.h5", "r+") as file:
        file["surrogate/y"][:200] = 1 - file["surrogate/y"][:200]
    (verdict,) = verdicts_on_files(tmp_path / "certificate.h5", 100)
    assert verdict.failed
    assert "of the surrogate" in verdict.text


def test_a_surrogate_from_picks_will_do_but_cannot_be_audited_in_full(problem, tmp_path):
    model, _, x, y, unlabelled = problem
    picked = genbounds.pick_to_learn(SVC(kernel="linear").fit, x.numpy(), y.numpy())
    found = genbounds.disagreement(model, picked, unlabelled)
    assert picked.value < found.value < 0.2
    assert audited(found, tmp_path).is_unaudited


def test_disagreement_refuses_what_its_theorem_does_not_cover(problem):
    model, coded, x, y, unlabelled = problem
    with pytest.raises(genbounds.NotCovered, match="has seen 500 of the scored examples"):
        genbounds.disagreement(model, coded, torch.cat([x[:500], unlabelled]))
    with pytest.raises(genbounds.NotCovered, match="has seen 2000 of the scored examples"):
        genbounds.disagreement(model, coded, unlabelled, train_data=unlabelled)
    with pytest.raises(genbounds.NotCovered, match="the surrogate must pay for this choice too"):
        genbounds.disagreement(model, coded, unlabelled, candidates=2)
    with pytest.raises(genbounds.GenboundsError, match="from pick_to_learn or code_length"):
        genbounds.disagreement(model, genbounds.hold_out_bound(model, x, y), unlabelled)
