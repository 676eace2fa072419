"""The risks' losses, ranges and baselines, and the traps in declaring them."""

import math

import numpy as np
import pytest
import torch
from scipy import optimize, special
from sklearn import metrics

import genbounds
from genbounds import risks
from genbounds.core.arrays import Examples
from genbounds.core.repeats import is_repeated
from genbounds.task.units import Units

RNG = np.random.default_rng(0)
LOGITS, Y = 2 * RNG.standard_normal((300, 4)), RNG.choice(4, 300, p=[0.5, 0.3, 0.15, 0.05])
P = special.softmax(LOGITS, axis=1)
SAID, TARGETS = RNG.uniform(5, 15, 300), RNG.uniform(5, 15, 300)
CLASSES = LOGITS.argmax(axis=1)


def terms(predictions, y, risk, **settings):
    return genbounds.prediction_bound(predictions, y, risk=risk, **settings).terms


@pytest.mark.parametrize(
    ("risk", "predictions", "y", "expected"),
    [
        (risks.TopK(2), LOGITS, Y, 1 - metrics.top_k_accuracy_score(Y, LOGITS, k=2)),
        (risks.BalancedError(), LOGITS, Y, 1 - metrics.balanced_accuracy_score(Y, CLASSES)),
        (risks.ClassError(2), CLASSES, Y, 1 - metrics.recall_score(Y == 2, CLASSES == 2)),
        (risks.OneMinusPrecision(1), P, Y, 1 - metrics.precision_score(Y == 1, CLASSES == 1)),
        (risks.OneMinusF1(1), P, Y, 1 - metrics.f1_score(Y == 1, CLASSES == 1)),
        (risks.Brier(), P, Y, metrics.brier_score_loss(Y, P)),
        (risks.Brier(), P[:, 0], Y == 0, 2 * metrics.brier_score_loss(Y == 0, P[:, 0])),
        (risks.LogLoss(0.2), P, Y, metrics.log_loss(Y, 0.8 * P + 0.05)),
        (risks.Absolute(5, 15), SAID, TARGETS, metrics.mean_absolute_error(TARGETS, SAID)),
        (risks.Squared(5, 15), SAID, TARGETS, metrics.mean_squared_error(TARGETS, SAID)),
    ],
    ids=lambda value: str(value) if isinstance(value, risks.Risk) else "",
)
def test_the_observed_risk_is_that_of_scikit_learn(risk, predictions, y, expected):
    found = terms(predictions, y, risk)
    assert found["mc_error"] == pytest.approx(expected, rel=1e-9)
    assert expected < found["certificate"]


@pytest.mark.parametrize("groups", [None, RNG.integers(40, size=300)])
@pytest.mark.parametrize(
    "risk",
    [risks.Brier(), risks.LogLoss(1e-9), risks.Absolute(5, 15), risks.Squared(5, 15)],
    ids=str,
)
def test_the_baseline_is_the_risk_of_the_best_constant(risk, groups):
    y, start = (TARGETS, [10.0]) if risk.target_range else (Y, np.zeros(4))
    units = Units(risk := risk.for_outputs(len(start)), y, groups)

    def of_constant(outputs):
        return risk.in_units(units.mean(risk.losses(np.tile(outputs, (300, 1)), y)))

    best = optimize.minimize(of_constant, start, method="Powell", tol=1e-10).fun
    assert units.baseline() == pytest.approx(best, rel=1e-6)


def test_the_baselines_of_risks_that_count():
    shares = np.bincount(Y) / 300
    assert terms(LOGITS, Y, risks.TopK(2))["baseline"] == pytest.approx(shares[2:].sum())
    assert terms(LOGITS, Y, risks.BalancedError())["baseline"] == 0.75
    assert terms(LOGITS, Y, risks.ClassError(3))["baseline"] == 0.75


def test_a_bound_below_the_top_of_the_range_is_vacuous_if_a_constant_does_as_well():
    found = terms(SAID, TARGETS, risks.Absolute(5, 15))
    assert found["baseline"] < found["certificate"] < 10
    assert found["vacuous"]


def test_a_range_is_declared_and_a_label_outside_it_is_refused_by_row():
    with pytest.raises(genbounds.GenboundsError, match="range: it is missing"):
        risks.Absolute()
    with pytest.raises(genbounds.GenboundsError, match="is no range"):
        risks.Squared(3, 3)
    for label in (15.001, math.inf):
        with pytest.raises(genbounds.GenboundsError, match=r"y\[7\] is .* outside the declared"):
            terms(SAID, np.where(np.arange(300) == 7, label, TARGETS), risks.Absolute(5, 15))


def test_predictions_are_clipped_and_a_nan_counts_as_the_worst_loss():
    said, y = np.array([[-90.0], [np.inf], [np.nan]]), np.array([6.0, 14, 10])
    np.testing.assert_allclose(risks.Absolute(5, 15).losses(said, y), [0.1, 0.1, 1])
    blank, y = np.full((1, 4), np.nan), np.array([1])
    ignoring = risks.Bounded(lambda outputs, y: 0.0 * y, 0, 1)
    for risk in (risks.Brier(), risks.LogLoss(), risks.TopK(3), risks.ClassError(1), ignoring):
        assert risk.for_outputs(4).losses(blank, y) == [1]


def test_the_lower_end_of_a_range_is_taken_off_and_added_back():
    plain, shifted = (
        terms(SAID, TARGETS, risks.Bounded(lambda said, y, k=k: (said - y).abs() + k, k, k + 10))
        for k in (0, -25)
    )
    assert shifted["certificate"] == pytest.approx(plain["certificate"] - 25)
    assert plain["certificate"] == terms(SAID, TARGETS, risks.Absolute(5, 15))["certificate"]


def test_fractional_losses_never_get_the_binomial_tail():
    small = terms(TARGETS.clip(6) - 0.01, TARGETS.clip(6), risks.Absolute(5, 15))
    assert small["tail"] == "stake"  # Their sum is 0.3, which rounds to no error at all.

    def far(said, y):
        return (said[:, 0] - y).abs() > 3

    counted = terms(SAID, TARGETS, risks.Bounded(far, 0, 1, zero_one=True))
    errors = genbounds.prediction_bound(abs(SAID - TARGETS) > 3, np.zeros(300, bool))
    assert (counted["tail"], counted["certificate"]) == ("binomial", errors.value)
    with pytest.raises(genbounds.NotCovered, match="Remove zero_one"):
        terms(SAID, TARGETS, risks.Bounded(lambda said, y: (said - y).abs(), 0, 10, zero_one=True))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda said, y: (said[:, 0] - y).square().mean().sqrt(), "one loss for each example"),
        (lambda said, y: (said[:, 0] - y).square().mean().sqrt() + 0 * y, "in another batch"),
        (lambda said, y: (said[:, 0] - y).abs() / y.max(), "in another batch"),
        (lambda said, y: (said[:, 0] - y).square(), r"outside its range \[0, 10\]"),
    ],
)
def test_an_own_loss_must_be_one_for_each_example_and_within_its_range(function, message):
    with pytest.raises(genbounds.GenboundsError, match=message):
        terms(SAID, TARGETS, risks.Bounded(function, 0, 10))


def test_an_own_loss_gets_the_baseline_of_the_built_in_one_that_it_copies():
    def brier(p, y):
        return (p - torch.eye(4)[y]).square().sum(1)

    own, built_in = terms(P, Y, risks.Bounded(brier, 0, 2)), terms(P, Y, risks.Brier())
    for column in ("baseline", "certificate"):
        assert own[column] == pytest.approx(built_in[column], rel=1e-6)


def test_the_choice_of_a_smoothing_is_paid_for_by_candidates():
    once = terms(P, Y, risks.LogLoss(0.1), delta=0.01)["certificate"]
    assert terms(P, Y, risks.LogLoss(0.1), delta=0.08, candidates=8)["certificate"] == (
        pytest.approx(once)
    )


def test_a_class_has_its_own_n_and_a_class_without_rows_has_the_bound_one():
    found = genbounds.prediction_bound(LOGITS[Y < 3], Y[Y < 3], risk=risks.BalancedError())
    assert found.by_class["3"] == 1
    assert terms(LOGITS, Y, risks.ClassError(3))["n"] == (Y == 3).sum()
    assert terms(LOGITS[Y < 3], Y[Y < 3], risks.ClassError(3))["certificate"] == 1


def test_a_tie_never_helps_the_precision_or_the_first_of_two_models():
    tied, y = np.zeros((40, 2)), np.arange(40) % 2
    assert terms(tied, y, risks.OneMinusPrecision(1))["mc_error"] == 1
    assert genbounds.prediction_bound(np.eye(2)[y], y, tied).terms["mc_error"] == pytest.approx(0)
    assert genbounds.prediction_bound(tied, y, np.eye(2)[y]).terms["mc_error"] == pytest.approx(1)


def test_a_cap_is_declared_and_a_larger_group_is_refused():
    groups = np.arange(300) // 5
    with pytest.raises(genbounds.GenboundsError, match="A group has 5 rows, and group_cap is 4"):
        terms(CLASSES, Y, risks.Error(group_cap=4), groups=groups)
    with pytest.raises(genbounds.NotCovered, match="there are no groups"):
        terms(CLASSES, Y, risks.Error(group_cap=5))
    assert terms(CLASSES, Y, risks.Error(), groups=groups)["tail"] == "stake"


def test_draws_are_taken_as_whole_groups():
    examples = Examples(np.arange(6), np.arange(6), np.array([0, 1, 0, 2, 1, 0]))
    drawn = examples.drawn(np.array([2, 0, 2]))
    assert (drawn.x.tolist(), drawn.groups.tolist()) == ([3, 0, 2, 5, 3], [0, 1, 1, 1, 2])
    assert (drawn.first(2).x.tolist(), drawn.after(2).x.tolist()) == ([3, 0, 2, 5], [3])


def test_only_an_input_that_recurs_outside_its_group_is_a_repeat():
    x, groups = np.array([[1], [1], [2], [2], [3]]), np.array([0, 0, 0, 1, 1])
    found = is_repeated(x, np.array([[3], [4]]), groups=groups)
    assert found.tolist() == [False, False, True, True, True, True, False]
