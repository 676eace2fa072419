"""Inputs that occur twice may be copies, which must not shrink a certificate."""

import copy

import numpy as np
import pytest
import torch
from library_support import audited, coin_flips, fitted, mlp
from scipy import stats
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import genbounds
from genbounds.methods.pick_to_learn.bound import compression_bound

QUICK = {"epochs": 3, "mc_draws": 4000}


def sign(x):
    return x[:, 0] > 0


def halves(n, inputs=3, seed=0):
    x = np.random.default_rng(seed).standard_normal((n, inputs))
    return x, sign(x)


def clopper_pearson(errors, n, delta=0.05):
    return stats.beta.isf(delta, errors + 1, n - errors)


def test_no_call_certifies_32_coin_flips_that_are_copied_40_times(tmp_path):
    x, y = coin_flips(32)
    initial = copy.deepcopy(model := mlp())
    fitted(model, x, y)
    x, y = x.repeat(40, 1), y.repeat(40)
    for found in (
        genbounds.certify(model, initial, x, y, **QUICK),
        genbounds.hold_out_bound(model, x, y),
        genbounds.pick_to_learn(DecisionTreeClassifier(random_state=0).fit, x, y, growth=0.5),
    ):
        assert (found.value, found.terms["repeated"], found.terms["vacuous"]) == (1, 1280, True)
        assert "1,280 repeats count at the worst loss" in repr(found)
        assert "Set repeats to draws" in found.terms["note"]
        assert not audited(found, tmp_path).failed
    assert genbounds.certify(model, initial, x, y, repeats="copies", **QUICK).value > 0.5


def test_the_guarantee_of_a_margin_bound_pays_for_them_too():
    x, y = coin_flips(32)
    initial = copy.deepcopy(model := mlp())
    arguments = (fitted(model, x, y), initial, x.repeat(2, 1), y.repeat(2))
    counted, plain = (
        genbounds.margin_bounds(*arguments, bounds=["bartlett17"], repeats=said)["guarantee"][0]
        for said in (None, "draws")
    )
    assert counted == pytest.approx(plain + 1)


@pytest.mark.parametrize(
    ("repeats", "n", "bound"),
    [(None, 5000, 1), ("draws", 5000, 0.0005989670), ("copies", 100, 0.0295130496)],
)
def test_the_user_says_what_they_are(repeats, n, bound):
    x, y = halves(100)
    found = genbounds.hold_out_bound(
        sign, np.tile(x, (50, 1)), np.tile(y, 50), 0.05, repeats=repeats
    )
    assert (found.terms["n"], found.value) == (n, pytest.approx(bound, abs=1e-9))
    assert ("equal inputs" in found.terms["premises"]) == bool(repeats)


def test_draws_of_one_heavy_point_are_not_dropped():
    x, y = halves(1000)
    x[:500], y[:500] = x[0], ~y[0]
    found = genbounds.hold_out_bound(sign, x, y, 0.05)
    assert found.value == pytest.approx(clopper_pearson(500, 1000))


def test_a_few_cost_their_share_and_need_no_argument(tmp_path):
    x, y = coin_flips(1000, inputs=4)
    x[:5] = x[-5:]
    y = sign(x).long()
    initial = copy.deepcopy(model := mlp(4, 8))
    fitted(model, x, y)
    held_out = genbounds.hold_out_bound(sign, x, y, 0.05)
    assert held_out.value == pytest.approx(clopper_pearson(10, 1000))
    for call in (
        lambda **said: genbounds.certify(model, initial, x, y, **QUICK, **said),
        lambda **said: genbounds.hold_out_bound(model, x, y, **said),
        lambda **said: genbounds.pick_to_learn(SVC(kernel="linear").fit, x, y, growth=0.5, **said),
    ):
        counted, plain = call(), call(repeats="draws")
        assert 0.009 < counted.value - plain.value < 0.03
        assert not audited(counted, tmp_path).failed


def test_a_twin_in_the_test_set_counts_too():
    x, y = halves(300)
    fit = SVC(kernel="linear").fit
    assert genbounds.pick_to_learn(fit, x, y, growth=1, test=(x[:7], y[:7])).terms["repeated"] == 7


@pytest.mark.parametrize("n", [3, 20, 400])
def test_adding_repeats_to_the_picks_covers_any_number_of_originals(n):
    for picks, repeated in np.random.default_rng(n).integers(n // 2 + 1, size=(30, 2)).tolist():
        counted = compression_bound(picks + repeated, n, 3.0)
        for originals in (n - repeated, n - repeated // 2, n):
            assert compression_bound(picks, originals, 3.0) <= counted + 1e-12


@pytest.mark.parametrize("inputs", [2, 5, 100])
@pytest.mark.parametrize("seen", [slice(1000), slice(None), slice(300)])
def test_training_data_is_recognised_in_other_units(inputs, seen):
    x, y = halves(3000, inputs)
    rng = np.random.default_rng(1)
    raw = (rng.uniform(1, 255, inputs) * x + rng.normal(size=inputs))[seen]
    with pytest.raises(genbounds.NotCovered, match="up to a shift and a scale"):
        genbounds.hold_out_bound(sign, x[:1000], y[:1000], train_data=rng.permutation(raw))
    other = 255 * halves(3000, inputs, seed=2)[0][seen]
    assert genbounds.hold_out_bound(sign, x[:1000], y[:1000], train_data=other).value < 0.01


def test_a_prior_that_saw_the_pixels_is_refused():
    x, y = coin_flips(300)
    model = fitted(mlp(), x, y)
    with pytest.raises(genbounds.NotCovered, match=r"prior has seen .* in the same units"):
        genbounds.certify(model, copy.deepcopy(model), x, y, prior_data=255 * x)


def test_discrete_draws_may_recur_in_the_training_data_and_the_same_rows_may_not():
    seen, x = np.random.default_rng(0).integers(-2, 2, size=(2, 500, 2))
    assert genbounds.hold_out_bound(sign, x, sign(x), train_data=seen).value == 1
    assert genbounds.hold_out_bound(sign, x, sign(x), train_data=seen, repeats="draws").value < 0.01
    x, y = halves(500)
    for repeats in (None, "draws", "copies"):
        with pytest.raises(genbounds.NotCovered, match="has seen 500 of"):
            genbounds.hold_out_bound(sign, x, y, train_data=x, repeats=repeats)
    kept = genbounds.hold_out_bound(sign, x, y, train_data=x[:20], repeats="copies")
    assert (kept.terms["n"], kept.terms["repeated"]) == (500, 20)


def test_a_class_that_was_oversampled_before_the_split_is_not_dropped():
    x, y = coin_flips(2000, 5)[0].numpy(), np.arange(2000) % 7 == 0
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(2000), 1 + 5 * y))
    seen, scored = rows[900:], rows[:900]
    found = genbounds.hold_out_bound(
        lambda row: np.isin(row[:, 0], x[y, 0]),
        x[scored],
        y[scored],
        train_data=(x[seen], y[seen]),
        repeats="copies",
    )
    assert found.value > 1 / 7  # the true error


def test_a_lattice_is_not_taken_for_a_shift_of_itself():
    for seed in range(30):
        seen, x = np.split(np.random.default_rng(seed).integers(18, 90, (500, 1)), [400])
        found = genbounds.hold_out_bound(sign, x, sign(x), train_data=seen, repeats="draws")
        assert found.terms["n"] == 100


def test_another_word_is_refused():
    with pytest.raises(genbounds.GenboundsError, match="Use draws or copies"):
        genbounds.hold_out_bound(sign, torch.eye(3), [1, 0, 0], repeats="drop")
