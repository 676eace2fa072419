"""The calls that fit a predictor, for risks other than the error."""

import copy

import numpy as np
import pytest
import torch
from library_support import Tied
from sklearn.linear_model import LinearRegression, LogisticRegression
from torch import nn
from torch.utils import data

import genbounds
from genbounds import GenboundsError, NotCovered, risks
from genbounds.core.arrays import Examples
from genbounds.core.runtime import ON_CPU
from genbounds.methods.pac_bayes.gaussian import Gaussian
from genbounds.methods.pac_bayes.monte_carlo import estimate_error
from genbounds.methods.pac_bayes.posterior import StochasticModule
from genbounds.methods.pick_to_learn.given import GivenLearner
from genbounds.methods.pick_to_learn.method import PickToLearn
from genbounds.networks.importing import import_network
from genbounds.task.task import Task
from genbounds.task.units import Units

ABSOLUTE = risks.Absolute(-4, 4)


def line(n, seed=0):
    generator = torch.Generator().manual_seed(seed)
    x = torch.randn(n, 4, generator=generator)
    return x, (x[:, 0] + 0.2 * torch.randn(n, generator=generator)).clamp(-4, 4)


def rare(n, seed=0):
    """One row in twenty has the class 1, which overlaps the other."""
    generator = torch.Generator().manual_seed(seed)
    y = (torch.rand(n, generator=generator) < 0.05).long()
    return torch.randn(n, 4, generator=generator) + y[:, None] * torch.tensor([2, 0, 0, 0]), y


def zeros(outputs):
    model = nn.Linear(4, outputs)
    nn.init.zeros_(model.weight), nn.init.zeros_(model.bias)
    return model


def by_pac_bayes(initial, x, y, **options):
    moved = copy.deepcopy(initial)
    next(moved.parameters()).data += 0.05
    return genbounds.certify(moved, initial, x, y, epochs=8, mc_draws=40_000, **options)


def by_code_length(initial, x, y, **options):
    return genbounds.code_length(initial, x, y, epochs=5, **options)


def by_pick_to_learn(initial, x, y, risk, **options):
    learner = LinearRegression() if y.is_floating_point() else LogisticRegression()
    options |= {"risk": risk, "order": "random", "growth": 0.5, "max_picks": 30}
    return genbounds.pick_to_learn(learner.fit, x.numpy(), y.numpy(), **options)


FITS = [by_pac_bayes, by_code_length, by_pick_to_learn]


@pytest.mark.parametrize("call", FITS)
def test_a_regression_is_certified_in_the_units_of_its_target(call):
    found, (x, y) = call(zeros(1), *line(2000), risk=ABSOLUTE), line(20_000, 1)
    error = np.abs(found.predict(x.numpy()) - y.numpy()).mean()
    assert 0.15 < error < found.value < 0.55 < found.terms["baseline"]


@pytest.mark.parametrize("call", FITS)
def test_a_fit_minimises_the_balanced_error_and_not_the_plain_one(call):
    found, (x, y) = call(zeros(2), *rare(4000), risk=risks.BalancedError()), rare(40_000, 1)
    wrong = found.predict(x.numpy()) != y.numpy()
    errors = [wrong[y == label].mean() for label in (0, 1)]
    assert np.mean(errors) < 0.25  # The rule for the plain error has 0.35.
    assert np.mean(errors) < found.value < 0.45
    assert all(error < found.by_class[str(label)] for label, error in enumerate(errors))


def test_the_error_of_one_class_is_not_bought_by_always_answering_it():
    found, (x, y) = by_code_length(zeros(2), *rare(4000), risk=risks.ClassError(1)), rare(9000, 1)
    assert (found.predict(x)[y == 0] != 0).float().mean() < 0.35
    assert found.terms["n"] == rare(4000)[1].sum()


@pytest.mark.parametrize("call", FITS)
def test_rows_of_one_group_count_once(call):
    x, y = (part.repeat_interleave(8, 0) for part in line(60))
    found = call(zeros(1), x, y, risk=ABSOLUTE, groups=np.repeat([f"p{k}" for k in range(60)], 8))
    assert [found.terms[k] for k in ("n", "unit", "repeated")] == [60, "group", 0]
    assert found.terms["premises"].startswith("independent groups")
    assert found.value > 8 * np.log(1 / 0.035) / 60
    with pytest.raises(GenboundsError, match=r"give test as \(x, y, groups\)"):
        call(zeros(1), x, y, risk=ABSOLUTE, groups=np.arange(480), test=line(9, 1))


def test_groups_are_refused_where_they_might_be_changed_or_paired_with_other_rows():
    (x, y), model = rare(40), nn.Linear(4, 2)
    dataset, groups = data.TensorDataset(x, y), np.arange(40) // 4
    shuffling = genbounds.hold_out_bound(
        model, data.DataLoader(dataset, shuffle=True), groups=groups
    )
    assert shuffling.value == genbounds.hold_out_bound(model, x, y, groups=groups).value
    loader = data.DataLoader(dataset, sampler=data.SubsetRandomSampler(range(39, -1, -1)))
    with pytest.raises(GenboundsError, match="has a sampler of its own"):
        genbounds.hold_out_bound(model, loader, groups=groups)
    with pytest.raises(GenboundsError, match="dropping copies would change the groups"):
        genbounds.hold_out_bound(model, x, y, groups=groups, repeats="copies")


def test_a_network_that_gives_nan_gains_nothing_from_a_surrogate():
    surrogate, model = by_code_length(zeros(1), *line(300), risk=ABSOLUTE), zeros(1)
    model.bias.data[:] = torch.nan
    assert genbounds.disagreement(model, surrogate, line(50, 1)[0]).value == 8
    with pytest.raises(GenboundsError, match="risk must be the surrogate's"):
        genbounds.disagreement(
            zeros(1), surrogate, line(50, 1)[0], risk=risks.Absolute(-4, 4, scaled=True)
        )


def test_picks_refuse_a_predictor_with_more_classes_than_the_risk_counts():
    with pytest.raises(GenboundsError, match="y has 2 classes, and the predictor gives 10"):
        genbounds.pick_to_learn(
            lambda *picks: nn.Linear(4, 10), *rare(200), risk=risks.LogLoss(), pretrained=True
        )


def test_oversampled_rows_of_a_class_count_as_its_errors():
    x, y = rare(2000)
    x, y = torch.cat([x, x[y == 1]]), torch.cat([y, y[y == 1]])
    found = genbounds.hold_out_bound(lambda k: k[:, 0] > 1, x, y, risk=risks.ClassError(1))
    assert found.terms["mc_error"] < 0.3
    assert found.value == 1


@pytest.mark.parametrize("call", FITS)
def test_precision_is_refused_for_a_predictor_that_saw_the_rows(call):
    with pytest.raises(NotCovered, match="only a hold-out set"):
        call(zeros(2), *rare(300), risk=risks.OneMinusPrecision(1))


def test_a_regression_keeps_its_last_activation():
    x, y = line(300)
    model, y = nn.Sequential(nn.Linear(4, 1), nn.Tanh()), y.tanh()
    model[0].weight.data *= 9
    risk, expected = risks.Absolute(-9, 9), (model(x)[:, 0] - y).abs().mean().item()
    assert genbounds.hold_out_bound(model, x, y, risk=risk).terms["mc_error"] == (
        pytest.approx(expected, rel=1e-5)
    )
    coded = by_code_length(nn.Sequential(zeros(1), nn.Tanh()), x, y, risk=risk)
    torch.testing.assert_close(coded.predict(x).float(), coded.sample()(x)[:, 0])


def test_probabilities_must_be_the_softmax_of_the_logits():
    x, y = rare(200)
    plain, brier = nn.Linear(4, 2), {"risk": risks.Brier()}
    found = genbounds.hold_out_bound(nn.Sequential(plain, nn.Softmax(1)), x, y, **brier)
    assert found.value == genbounds.hold_out_bound(plain, x, y, **brier).value
    with pytest.raises(NotCovered, match="ends in sigmoid"):
        genbounds.hold_out_bound(nn.Sequential(plain, nn.Sigmoid()), x, y, **brier)


def test_a_start_that_was_fitted_to_real_targets_is_refused():
    x, y = line(500)
    initial = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 1))
    optimizer = torch.optim.Adam(initial.parameters(), 0.03)
    for _ in range(60):
        optimizer.zero_grad()
        (initial(x)[:, 0] - y).square().mean().backward()
        optimizer.step()
    with pytest.raises(NotCovered, match="The initial weights were trained"):
        by_code_length(initial, x, y, risk=ABSOLUTE)


def test_a_learner_that_scales_by_all_targets_or_knows_them_is_refused():
    x, y = (part.numpy() for part in line(500))
    known = LinearRegression().fit(x, y)
    with pytest.raises(NotCovered, match="fit knows more than its picks"):
        genbounds.pick_to_learn(lambda *picks: known, x, y, risk=ABSOLUTE)


def test_picks_count_losses_above_their_own_thresholds_and_not_their_sum():
    x, y = (part.numpy().astype(float) for part in line(400))
    learner = GivenLearner(LinearRegression().fit, False, 1, 0, ABSOLUTE)
    task = Task(train=Examples(x, y), risk=ABSOLUTE, auxiliary=learner)
    counts = set()
    for seed in range(8):
        fit = PickToLearn(first=30, stops=[30]).fit(Task(**vars(task) | {"seed": seed}), ON_CPU)
        losses = np.delete(ABSOLUTE.losses(fit.outputs(x), y), fit.picks)
        assert abs(fit.curve[0, 1] - losses.sum()) < 4 * losses.sum() ** 0.5
        counts.add(int(fit.curve[0, 1]) - round(losses.sum()))
    assert len(counts) > 2


@pytest.mark.parametrize("method", ["per_example", "whole_network"])
@pytest.mark.parametrize("risk", [risks.Brier(), risks.BalancedError(), risks.Error()], ids=str)
def test_monte_carlo_by_batches_bounds_each_weighted_mean_closely(risk, method):
    """With no noise, each mean is known."""
    (x, y), groups = rare(120), np.random.default_rng(0).integers(30, size=120)
    network, risk = import_network(Tied(), x.numpy()), risk.for_outputs(2)
    mean = {"head.bias": network.weights["head.bias"]}
    gaussian = Gaussian(mean, {"head.bias": np.full(2, 1e-30)})
    module = StochasticModule(network.architecture, network.weights, gaussian)
    examples = Examples(x.numpy(), y.numpy(), np.unique(groups, return_inverse=True)[1])
    units, losses = Units.of(risk, examples), risk.losses(network.predictor()(x), examples.y)
    found = estimate_error(module, examples, method, 60, risk=risk, batch=60)
    assert found.means == pytest.approx(units.means(losses), rel=1e-5)
    # The first stake is so small that its mean is nearly that of the loss.
    upper = found.upper(units, 0)[: len(found.means)]
    assert all(k * 0.999 <= most < k + 0.35 for k, most in zip(found.means, upper, strict=True))
