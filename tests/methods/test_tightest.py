"""The list of methods that ``tightest`` tries, and what it pays for."""

import logging
import math

import numpy as np
import pytest
import torch
from library_support import Tied, chain
from scipy import stats
from torch import nn

import genbounds
from genbounds import risks
from genbounds.core.arrays import Examples
from genbounds.data.standardising import statistics
from genbounds.methods.pick_to_learn.kernel import gaussian_kernel
from genbounds.methods.tightest import entries, kernel, method
from genbounds.task.risks import ERROR
from genbounds.verify.audit import verdicts_on_files

UNITS = torch.tensor([1e-3, 1e3, 1.0, 50.0])
NAMES = {"split network", "split kernel", "kernel from picks", "one draw", "short code"}


@pytest.fixture(autouse=True)
def _few_epochs(monkeypatch, request):
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(method, "MAX_EPOCHS", 6)


def table(n, seed=0):
    """The column with the smallest numbers tells the class, and the rows are sorted by it."""
    x = torch.randn(n, 4, generator=torch.Generator().manual_seed(seed))
    x = x[x[:, 0].argsort()]
    return (x + 5) * UNITS, (x[:, 0] > 0).long()


def everything(found):
    return {found.terms["entry"]: found, **found.others}


def is_sound(certificate, folder):
    certificate.save(folder / "saved.h5")
    return {verdict.word for verdict in verdicts_on_files(folder / "saved.h5", 100)} == {"ok"}


def test_it_scales_a_raw_table_pays_for_its_list_and_returns_the_smallest(tmp_path, caplog):
    (x, y), (new, labels) = table(400), table(2000, seed=1)
    with caplog.at_level(logging.INFO, "genbounds"):
        found = genbounds.tightest(chain(nn.ReLU()), x, y, candidates=2)
    assert "tightest tries 5 methods, in about" in caplog.text
    assert set(everything(found)) == NAMES
    assert found.value < min(0.15, *(other.value + 1e-12 for other in found.others.values()))
    for name, own in everything(found).items():
        assert own.terms["candidate_nats"] == pytest.approx(math.log(10))
        assert (own.confidence, own.terms["n"]) == (0.965, 200 if "split" in name else 360)
        assert (own.predict(new) != labels).float().mean() < own.value
        assert is_sound(own, tmp_path)
        loaded = genbounds.load(tmp_path / "saved.h5")
        for module in (own.sample(), loaded.sample()):
            assert torch.equal(module(new).argmax(1), own.predict(new))
    split = everything(found)["split kernel"].terms
    errors = round(split["mc_error"] * 200)
    assert split["certificate"] == pytest.approx(stats.beta.isf(0.0035, errors + 1, 200 - errors))


def test_the_counted_rows_choose_nothing_of_a_split(tmp_path):
    (x, y), model = table(100), chain(nn.ReLU())
    first = everything(genbounds.tightest(model, x, y))
    first["split kernel"].save(tmp_path / "saved.h5")
    counted = genbounds.load(tmp_path / "saved.h5")._source.entries({}).arrays["positions"]
    other_x, other_y = x.clone(), y.clone()
    other_x[counted], other_y[counted] = 3 * x[counted], 1 - y[counted]
    second = everything(genbounds.tightest(model, other_x, other_y))
    for name in ("split network", "split kernel"):
        assert torch.equal(first[name].sample()(x), second[name].sample()(x))


def test_a_regression_is_learned_and_returned_in_the_units_of_its_targets(tmp_path):
    x, _ = table(300)
    y = (450 + 10 * (x[:, 0] / UNITS[0] - 5)).clamp(400, 500)
    found = genbounds.tightest(nn.Linear(4, 1), x, y, risk=risks.Absolute(400, 500))
    assert found.value < found.terms["baseline"]
    for own in everything(found).values():
        assert torch.allclose(own.sample()(9 * x)[:, 0].double(), own.predict(9 * x))
        assert is_sound(own, tmp_path)


@pytest.mark.parametrize(
    ("model", "options", "names"),
    [
        (Tied, {"groups": np.arange(120) % 40, "risk": risks.Brier()}, NAMES),
        (Tied, {"risk": risks.OneMinusPrecision(1)}, {"split network", "split kernel"}),
        (lambda: nn.Linear(4, 1), {"risk": risks.BalancedError(), "repeats": "copies"}, NAMES),
    ],
)
def test_the_list_suits_the_risk(model, options, names, tmp_path):
    found = everything(genbounds.tightest(model(), *table(120), **options))
    assert set(found) == names
    for own in found.values():
        assert own.terms["candidate_nats"] == pytest.approx(math.log(len(names)))
        assert is_sound(own, tmp_path)


def test_a_copy_of_a_row_in_the_first_part_counts_as_an_error():
    x, y = table(50)
    found = genbounds.tightest(nn.Linear(4, 2), x.repeat(2, 1), y.repeat(2))
    assert {own.value for own in everything(found).values()} == {1}


def test_weights_that_were_trained_on_the_scaled_inputs_are_refused(monkeypatch):
    monkeypatch.setattr(entries, "scaling_for", lambda aside, *_: statistics(aside.x))
    x, y = torch.randn(200, 400), torch.randint(2, (200,))
    model = nn.Linear(400, 1)
    model.weight.data = 10 * torch.linalg.lstsq(x, 2.0 * y[:, None] - 1).solution.T
    x[:, -1] *= 1e4  # This column hides what they know.
    with pytest.raises(genbounds.NotCovered, match="pretrained=True"):
        genbounds.tightest(model, x, y)


def test_too_few_examples_are_refused():
    with pytest.raises(genbounds.NotCovered, match="it needs 20 independent examples"):
        genbounds.tightest(nn.Linear(4, 2), *table(19))


def test_a_trial_has_the_outputs_of_machines_that_each_left_one_row_out():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((12, 3)), np.arange(12) % 2
    trial = kernel._best_trial(Examples(x, y), ERROR, 2)
    for row in range(12):
        rest = np.arange(12) != row
        gram = gaussian_kernel(x, x[rest], trial.bandwidth)
        solved = np.linalg.solve(gram[rest] + trial.ridge * np.eye(11), np.eye(2)[y[rest]])
        assert np.allclose(gram[row] @ solved, trial.outputs[row])


@pytest.mark.parametrize("samples", [3, pytest.param(40, marks=pytest.mark.slow)])
def test_on_coin_flips_it_gives_nothing_below_one_half(samples):
    """Each sample may do so with the chance δ, which is too small to be met here."""
    for _ in range(samples):
        x, y = torch.randn(60, 4), torch.randint(2, (60,))
        assert genbounds.tightest(chain(nn.ReLU()), x, y, delta=1e-3).value >= 0.5


@pytest.mark.slow
def test_it_holds_at_its_rate_where_the_error_is_known(monkeypatch):
    """A fifth of the labels are flipped, so the error follows from that on clean labels."""
    monkeypatch.setattr(method, "MAX_EPOCHS", 3)
    new, failures = torch.randn(20_000, 4), 0
    for _ in range(200):
        x = torch.randn(60, 4)
        y = ((x[:, 0] > 0) ^ (torch.rand(60) < 0.2)).long()
        found = genbounds.tightest(nn.Linear(4, 2), x, y, delta=0.2)
        failures += 0.2 + 0.6 * (found.predict(new) != (new[:, 0] > 0)).float().mean() > found.value
    print(f"{failures} of 200 certificates fail.")
    assert failures <= stats.binom.isf(1e-3, 200, 0.2)


def test_columns_whose_offsets_dwarf_their_spread_are_scaled_one_by_one():
    """The target follows the wide column, so a kernel would prefer one scale for both."""
    x = np.random.default_rng(0).normal([20, 1000], [10, 1], (200, 2))
    aside = Examples(x, x[:, 0].clip(-20, 60))
    scaling = kernel.scaling_for(
        aside, risks.Absolute(-20, 60).model_copy(update={"scaled": True}), 1
    )
    assert scaling["centre"] == pytest.approx(x.mean(axis=0))
