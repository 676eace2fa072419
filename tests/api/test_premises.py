"""Evidence against a premise withholds the certificate, and honest calls are left alone."""

import copy
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from library_support import coin_flips, fitted, mlp
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.tree import DecisionTreeClassifier
from torch import nn
from torch.utils import data

import genbounds
from genbounds import NotCovered

LUCKY = (10, 19, 23, 35)  # seeds
QUICK = {"epochs": 1, "mc_draws": 500}
X, Y = coin_flips(1000)


@pytest.fixture(scope="module")
def memorised():
    torch.manual_seed(0)
    return fitted(mlp(), X, Y)


# What the prior or the learner saw


@pytest.mark.parametrize("pretrained", [False, True])
def test_a_wrapped_forward_does_not_bring_the_trained_network_into_its_copy(pretrained):
    net = mlp()
    plain = net.forward
    net.forward = lambda x: plain(x.float())
    initial = copy.deepcopy(net)
    fitted(net, X, Y, 20)
    for call in (genbounds.certify, genbounds.margin_bounds):
        with pytest.raises(NotCovered, match="weights outside it"):
            call(net, initial, X, Y, pretrained=pretrained)


def test_a_model_whose_code_knows_the_labels_is_withheld():
    class Knowing(nn.Linear):
        def forward(self, x):
            known = nn.functional.one_hot(Y[(x @ X.T).argmax(dim=1)], 2)
            return super().forward(x).tanh() + 3 * known

    initial = copy.deepcopy(net := Knowing(100, 2))
    with pytest.raises(NotCovered, match="knows the labels even with other weights"):
        genbounds.certify(fitted(net, X, Y, 5), initial, X, Y)


@pytest.mark.parametrize("error", [0.27, 0.4])
def test_an_early_checkpoint_is_no_prior(error):
    early = copy.deepcopy(net := fitted(mlp(), X, Y, lr=1e-3, until=error))
    fitted(net, X, Y, 20)
    with pytest.raises(NotCovered, match=r"no shuffle of them matches.*pretrained=True"):
        genbounds.certify(net, early, X, Y)
    (row,) = genbounds.margin_bounds(net, early, X, Y, bounds=["bartlett17"]).itertuples()
    assert row.guarantee is None
    assert "pretrained=True" in row.note


def test_a_trained_body_under_a_new_head_needs_the_user_s_word_and_must_survive_its_test(memorised):
    initial = copy.deepcopy(memorised)
    initial[2] = nn.Linear(64, 2)
    initial[0].requires_grad_(False)
    net = fitted(copy.deepcopy(initial), X, Y, lr=0.05)
    with pytest.raises(NotCovered, match=r"0\.weight has a structure"):
        genbounds.certify(net, initial, X, Y)
    found = genbounds.certify(net, initial, X, Y, pretrained=True, epochs=20, mc_draws=200)
    assert "pretraining or prior knowledge" in found.terms["premises"]
    with pytest.raises(NotCovered, match=r"test error is 0\.[45]\d* on 2,000 examples"):
        genbounds.certify(
            net,
            initial,
            X,
            Y,
            pretrained=True,
            epochs=20,
            mc_draws=200,
            test=coin_flips(2000, seed=1),
        )


def test_a_narrow_body_is_known_by_its_features():
    x, y = coin_flips(600, 200)
    net = fitted(mlp(200, 16), x, y, 100)
    net[2].reset_parameters()
    initial = copy.deepcopy(net)
    with pytest.raises(NotCovered, match="The initial weights were trained"):
        genbounds.certify(fitted(net, x, y, 20), initial, x, y)


def test_a_prior_from_other_data_is_certified_once_it_is_declared():
    x, other = coin_flips(1000, 10)[0], coin_flips(1000, 10, seed=1)[0]
    prior = fitted(mlp(10), other, (other[:, 0] > 0).long())
    arguments = (fitted(copy.deepcopy(prior), x, y := (x[:, 0] > 0).long(), 20), prior, x, y)
    with pytest.raises(NotCovered, match="give those examples as prior_data"):
        genbounds.certify(*arguments)
    for said in ({"pretrained": True}, {"prior_data": other}):
        assert genbounds.certify(*arguments, epochs=10, mc_draws=5000, **said).value < 0.3


def test_a_learner_that_knows_the_examples_is_withheld(memorised):
    in_place = copy.deepcopy(memorised)
    for fit in (
        lambda a, b: DecisionTreeClassifier(max_features=1, random_state=0).fit(X, Y),
        lambda a, b: fitted(copy.deepcopy(memorised), a, b, 20, lr=1e-3),
        lambda a, b: fitted(in_place, a, b, 100),
        lambda a, b: fitted(
            nn.Sequential(*copy.deepcopy(memorised[:2]), nn.Linear(64, 2)), a, b, 20
        ),
        SGDClassifier(warm_start=True).fit(X.numpy(), Y.numpy()).fit,
    ):
        with pytest.raises(NotCovered, match=r"knows more than its picks.*pretrained=True"):
            genbounds.pick_to_learn(fit, X, Y)


def test_the_trial_of_a_learner_leaves_no_trace_in_it():
    x = coin_flips(300, 2)[0]
    start, found = mlp(2, 8), []
    for pretrained in (False, True):  # which skips the trial
        net = copy.deepcopy(start)
        found.append(
            genbounds.pick_to_learn(
                lambda a, b, net=net: fitted(net, a, b, 10, lr=0.05),
                x,
                x[:, 0] > 0,
                growth=1,
                pretrained=pretrained,
            )
        )
    assert torch.equal(found[0].sample()[0].weight, found[1].sample()[0].weight)


def test_a_learner_may_hold_what_cannot_be_copied(tmp_path):
    def fit(a, b):
        fit.calls += 1
        print(len(a), file=settings.log)
        return LogisticRegression().fit(a, b)

    with (tmp_path / "log").open("w") as log:
        settings, fit.calls = SimpleNamespace(log=log), 0
        found = genbounds.pick_to_learn(fit, X[:, :2].numpy(), X[:, 0] > 0, growth=1)
    assert found.value < 0.1


def test_the_bound_covers_a_predict_that_is_not_the_highest_score():
    x = coin_flips(600, 2)[0].numpy()
    y = (x[:, 0] > 0).astype(int)
    fit = FixedThresholdClassifier(LogisticRegression(), threshold=0.9).fit
    found = genbounds.pick_to_learn(fit, x, y, max_picks=20, growth=1)
    assert 0.1 < (found.sample().predict(x) != y).mean() < found.value


@pytest.mark.parametrize("correction", [0, 1])
def test_inputs_that_were_standardised_by_their_own_statistics_are_withheld(correction):
    x, y = (
        (X[:, :3] - X[:, :3].mean(dim=0)) / X[:, :3].std(dim=0, correction=correction),
        X[:, 0] > 0,
    )
    for arguments, more in (((x, y), {}), ((x[:500], y[:500]), {"train_data": x[500:]})):
        with pytest.raises(NotCovered, match="standardised by their own mean"):
            genbounds.hold_out_bound(lambda rows: rows[:, 0] > 0, *arguments, **more)
    signs = torch.cartesian_prod(*[torch.tensor([-1.0, 1.0])] * 6)
    assert (
        genbounds.hold_out_bound(lambda rows: rows[:, 0] > 0, signs, signs[:, 0] > 0).value < 0.06
    )


# What a prediction depends on


class Augmented(data.IterableDataset):
    def __init__(self, noise):
        self.noise = noise

    def __iter__(self):
        for row in torch.randperm(1280) % 32:
            yield X[row] + self.noise * torch.randn(100), Y[row]


def test_a_stream_of_augmented_rows_is_withheld(memorised):
    for source in (Augmented(0.01), data.DataLoader(Augmented(0.01), 50)):
        with pytest.raises(NotCovered, match="other inputs each time"):
            genbounds.hold_out_bound(memorised, source)
    assert genbounds.hold_out_bound(memorised, Augmented(0)).value == 1


def test_rare_augmentation_is_seen_too(memorised):
    class Seldom(data.TensorDataset):
        def __getitem__(self, row):
            x, y = super().__getitem__(row)
            return x.flip(0) if row > 100 and torch.rand(()) < 0.02 else x, y

    with pytest.raises(NotCovered, match="other inputs each time"):
        genbounds.hold_out_bound(memorised, Seldom(X, Y))


def test_a_collate_function_that_centres_its_batch_is_withheld(memorised):
    def centred(rows, axis):
        x, y = data.default_collate(rows)
        return x - x.mean(dim=axis, keepdim=True), y

    def loader(axis):
        return data.DataLoader(data.TensorDataset(X, Y), 64, collate_fn=lambda k: centred(k, axis))

    with pytest.raises(NotCovered, match="collate_fn mixes the examples"):
        genbounds.hold_out_bound(memorised, loader(0))
    assert genbounds.hold_out_bound(memorised, loader(1)).terms["n"] == 1000


def test_a_predictor_that_smooths_over_earlier_calls_is_withheld():
    class Smoothing:
        level = 0.0

        def predict(self, x):
            self.level = 0.99 * self.level + 0.01 * float(x[0, 0])
            return np.array([self.level > 0])

    y = np.arange(2000) >= 1000
    x = np.random.default_rng(0).normal(0.3 * y - 0.15, 1)[:, None]
    with pytest.raises(NotCovered, match="depend on the order"):
        genbounds.hold_out_bound(Smoothing(), x, y)


def test_a_model_that_scales_by_its_batch_is_withheld():
    class ByLargest(nn.Linear):
        def forward(self, x):
            return super().forward(x / x.max())

    x = torch.rand(300, 2)
    y, initial = (x[:, 0] > 0.5).long(), copy.deepcopy(net := ByLargest(2, 2))
    fitted(net, x, y)
    for call in (
        lambda: genbounds.hold_out_bound(net, x, y),
        lambda: genbounds.certify(net, initial, x, y),
        lambda: genbounds.pick_to_learn(lambda a, b: fitted(ByLargest(2, 2), a, b, 5), x, y),
    ):
        with pytest.raises(NotCovered, match="batch"):
            call()


class Skipping(nn.Module):
    def __init__(self, draw):
        super().__init__()
        self.draw, self.scale = draw, nn.Parameter(-torch.ones(()))

    def forward(self, x):
        return -x if self.draw() < 0.1 else -self.scale * x


@pytest.mark.parametrize("seed", range(8))
def test_noise_gets_the_same_answer_for_every_seed(seed):
    x = coin_flips(600, 1)[0]
    with pytest.raises(NotCovered, match="a random generator of its own"):
        genbounds.hold_out_bound(Skipping(np.random.default_rng(seed).random), x, x > 0)
    found = genbounds.hold_out_bound(Skipping(lambda: np.random.random()), x, x > 0, seed=seed)
    assert found.terms["mc_error"] == pytest.approx(0.1, abs=0.04)


def test_a_module_that_fails_on_a_single_row_is_still_certified():
    class Squeezing(nn.Linear):
        def forward(self, x):
            return super().forward(x).squeeze().log_softmax(dim=1)

    assert genbounds.hold_out_bound(Squeezing(100, 2), X[:50], Y[:50]).terms["n"] == 50


# Vacuous bounds, and honest calls


def test_a_bound_that_the_best_constant_predictor_matches_is_vacuous():
    y = np.arange(1000) % 10 == 0
    constant = genbounds.hold_out_bound(lambda x: np.zeros(1, int), X, y)
    assert constant.value < 0.13
    assert (constant.terms["baseline"], constant.terms["vacuous"]) == (pytest.approx(0.1), True)
    assert not genbounds.hold_out_bound(lambda x: x[:, 0] > 1.3, X, X[:, 0] > 1.3).terms["vacuous"]


def honest_runs(inputs, seeds):
    """For each, the initial error, and how many of two calls gave their certificate."""
    for seed in seeds:
        torch.manual_seed(seed)
        x, test = coin_flips(1500, inputs, seed)[0].split(1000)
        y, test = (x[:, 0] + x[:, 1] > 0).long(), (test, test[:, 0] + test[:, 1] > 0)
        initial, given = mlp(inputs, 2 ** (2 + seed % 6)), 0
        with suppress(NotCovered):
            net = fitted(copy.deepcopy(initial), x, y, 20)
            given += genbounds.certify(net, initial, x, y, test=test, **QUICK).terms["rigorous"]

        def fit(a, b, initial=initial):
            return fitted(copy.deepcopy(initial), a, b, 10)

        with suppress(NotCovered):
            given += genbounds.pick_to_learn(fit, x, y, max_picks=10, test=test).terms["rigorous"]
        yield (initial(x).argmax(dim=1) != y).float().mean().item(), given


def test_lucky_initialisations_in_two_dimensions_are_certified():
    errors, given = zip(*honest_runs(2, LUCKY), strict=True)
    assert max(errors) < 0.3
    assert given == (2,) * len(LUCKY)


@pytest.mark.slow
@pytest.mark.parametrize("inputs", [2, 100])
def test_under_one_in_a_hundred_honest_calls_is_withheld(inputs, record_property):
    withheld = sum(2 - given for _, given in honest_runs(inputs, range(400)))
    record_property("withheld", withheld)
    assert withheld < 8  # of 800 calls
