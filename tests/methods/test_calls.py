"""The calls ``code_length``, ``disagreement`` and ``private_pac_bayes``."""

import copy
import json

import h5py
import pytest
import torch
from library_support import audited, chain, coin_flips, fitted, mlp, trained
from scipy.stats import beta
from sklearn.svm import SVC
from torch import nn

import genbounds
from genbounds.optim import EntropySGLD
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


def test_disagreement_checks_each_training_set_and_the_models_own_outputs(problem):
    model, coded, *_, unlabelled = problem
    with pytest.raises(genbounds.NotCovered, match=r"The model has seen .* up to a shift"):
        genbounds.disagreement(model, coded, unlabelled, train_data=50 * unlabelled + 100)
    saturated = nn.Sequential(copy.deepcopy(model), nn.Sigmoid())
    saturated[0][-1].bias.data += 60
    with pytest.raises(genbounds.NotCovered, match="rounds classes to ties"):
        genbounds.disagreement(saturated, coded, unlabelled)


def test_a_surrogate_must_still_be_the_one_that_was_certified(problem):
    model, _, x, y, unlabelled = problem
    sign = [1]
    picked = genbounds.pick_to_learn(
        lambda *_: lambda rows: sign[0] * rows[:, 0], x, y, pretrained=True
    )
    assert "prior knowledge" in genbounds.disagreement(model, picked, unlabelled).terms["premises"]
    sign[0] = -1
    with pytest.raises(genbounds.NotCovered, match="has changed since it was certified"):
        genbounds.disagreement(model, picked, unlabelled)
    picked = genbounds.pick_to_learn(lambda *_: model, x, y, pretrained=True)
    picked.sample()[-1].weight.data.neg_()
    assert torch.equal(picked.predict(x), model(x).argmax(1))


def test_a_surrogate_that_is_not_counted_again_never_verifies(problem, tmp_path):
    """The file is given a network that agrees with the model, in place of the missing learner's."""
    model, _, x, y, unlabelled = problem
    picked = genbounds.pick_to_learn(lambda *_: model, x, y, pretrained=True)
    genbounds.disagreement(model, picked, unlabelled).save(path := tmp_path / "certificate.h5")
    with h5py.File(path, "r+") as file:
        file.copy("final", "surrogate/final")
        for name in ("layers", "stride", "convolutions"):
            file["surrogate"].attrs[name] = file.attrs[name]
    assert next(verdicts_on_files(path, 100)).is_unaudited


def test_stored_weights_that_are_not_the_decoded_ones_fail(problem, tmp_path):
    *_, x, y, _ = problem
    initial = nn.Sequential(nn.Linear(4, 2), nn.ReLU(), nn.Linear(2, 2))
    for layer in initial[::2]:
        nn.init.zeros_(layer.bias)
    genbounds.code_length(initial, x, y, **QUICK).save(path := tmp_path / "certificate.h5")
    with h5py.File(path, "r+") as file:
        first, last = file["final/0.bias"], file["final/2.bias"]
        first[:] = 1 + last[:] if (first[:] == last[:]).all() else last[:]
    assert "decode to other weights" in next(verdicts_on_files(path, 100)).text


@pytest.mark.parametrize(("middle", "word"), [(nn.ReLU, "MISMATCH"), (nn.Tanh, "skipped")])
def test_calling_a_network_random_does_not_excuse_a_lower_count(middle, word, tmp_path):
    model, *_ = trained(chain(middle()))
    x = torch.randn(1000, 4)
    y = (x[:, 0] > 0.05).long()
    found = genbounds.hold_out_bound(model, x, y)
    fewer = round(1000 * found.terms["mc_error"]) - 8
    value = beta.isf(0.035, fewer + 1, 1000 - fewer) + 1e-9
    found.terms.update(mc_error=fewer / 1000, mc_error_bound=fewer / 1000, certificate=value)
    found.save(path := tmp_path / "certificate.h5")
    with h5py.File(path, "r+") as file:
        file.attrs["settings"] = json.dumps(
            json.loads(file.attrs["settings"]) | {"is_random": True}
        )
    assert next(verdicts_on_files(path, 100)).word == word


def test_private_estimates_need_the_weights_of_a_whole_outer_step(problem):
    *_, x, y, _ = problem
    model = nn.Linear(4, 2)
    optimizer = EntropySGLD(model.parameters(), tau=30, inner_steps=2)
    options = {"trained_loss_bound": 4, "test": (x, y), "samples": 4, "thinning": 1}
    for _ in range(2):
        with pytest.raises(genbounds.NotCovered, match="not where an outer step"):
            genbounds.private_pac_bayes(model, optimizer, x, y, **options)
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y, reduction="none").clamp(max=4).mean().backward()
        optimizer.step()
    rows = genbounds.private_pac_bayes(model, optimizer, x, y, **options)
    assert rows["epsilon"].tolist() == [pytest.approx(2 * 4 * 30 / 1000)] * 2
    assert not rows["rigorous"].any()
