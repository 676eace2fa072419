"""The library's GPU paths beside the CPU's. Each check takes a device, and needs no pytest."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
from torch import nn

from genbounds.core.arrays import Examples
from genbounds.core.lazy import lazy
from genbounds.core.runtime import Runtime
from genbounds.measures.complexity import cheap, curvature, noise, sharpness
from genbounds.measures.complexity.rows import measure_rows
from genbounds.measures.complexity.subject import subject_of
from genbounds.measures.settings import MeasureSettings
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.methods.pac_bayes.monte_carlo import estimate_error
from genbounds.networks import frozen
from genbounds.networks.cnn import Cnn
from genbounds.networks.image_models import ResNet
from genbounds.networks.mlp import Mlp
from genbounds.networks.module_architecture import ModuleArchitecture
from genbounds.networks.network import Network
from genbounds.networks.text_models import Lstm
from genbounds.task.next_token import NextToken
from genbounds.task.task import Task
from genbounds.task.units import Units
from genbounds.training.recipe import Recipe, StopRule, TrainingSettings
from genbounds.training.train import train

SIZES = {"inputs": 36, "outputs": 3}
MLP = Mlp(hidden=(8, 8), **SIZES)
CNN = Cnn(channels=(4,), kernel=3, **SIZES)
RESNET = ResNet(channels=(4,), **SIZES)
ADAM = Recipe("adam", "softmax_ce", lr=0.02, batch_size=16, shuffle=True)


def _sample():
    rng = np.random.default_rng(0)
    y = np.arange(96) % 3
    return Examples((rng.normal(size=(3, 36))[y] + rng.normal(size=(96, 36))).astype("f4") / 2, y)


def _trained(model, recipe=ADAM, device="cpu", epochs=2, **runtime):
    settings = TrainingSettings(recipe, StopRule(epochs, epochs=epochs))
    network = Network(model, model.initial_weights(0))
    return train(network, _sample(), settings, Runtime(device, **runtime))


def training_gives_the_weights_of_the_cpu(device):
    sgd = replace(ADAM, optimizer="sgd", momentum=0.5)
    cases = [(MLP, Recipe(lr=0.02, batch_size=1)), (MLP, ADAM), (CNN, sgd), (RESNET, sgd)]
    for model, recipe in cases:
        there, here = (_trained(model, recipe, place) for place in (device, "cpu"))
        assert there.trainer == ("graphed" if model is MLP else "reference")
        for name, weight in here.network.weights.items():
            np.testing.assert_allclose(there.network.weights[name], weight, atol=2e-4, err_msg=name)


class _Memory:
    state = None

    def load(self):
        return self.state

    def save_if_due(self, state):
        self.state = state()


def training_resumes_bit_for_bit(device):
    for model in (MLP, RESNET):
        whole = _trained(model, device=device, epochs=3, resume=(memory := _Memory()))
        resumed = _trained(model, device=device, epochs=3, resume=memory)
        assert len(memory.state["curve"]["loss"]) == 2
        for name, weight in whole.network.weights.items():
            np.testing.assert_array_equal(resumed.network.weights[name], weight, err_msg=name)


def _posterior(start, device, **settings):
    network, is_chain = start.network, start.network.architecture in (MLP, CNN)
    initial = network.with_weights(start.initial)
    task = Task(train=_sample(), network=network, initial=initial, is_chain=is_chain)
    return PacBayes(**settings).fit(task, Runtime(device))


def posteriors_learn_and_are_scored_as_on_the_cpu(device):
    cases = [(MLP, "weights"), (MLP, "principal"), (CNN, "every_layer"), (RESNET, "weights")]
    for model, axes in cases:
        start = _trained(model, epochs=15)
        # On so few examples, the tightest posterior of the ResNet would be its prior.
        linear = {"objective": "linear", "tau": 1e4} if model is RESNET else {}
        posterior = _posterior(start, device, epochs=2, batch_size=32, axes=axes, **linear)
        draws = 150 if model is RESNET else 10_000
        there, here = (
            estimate_error(posterior.network, _sample(), draws=draws, runtime=Runtime(place)).error
            for place in (device, "cpu")
        )
        assert there < 0.6, (model, axes, there)
        assert abs(there - here) < 0.05, (model, axes, there, here)


def measures_are_those_of_the_cpu(device):
    groups = cheap.MEASURES | noise.MEASURES | sharpness.MEASURES | curvature.MEASURES
    start, settings = _trained(CNN, epochs=15), MeasureSettings(examples=48)
    there, here = (
        measure_rows(groups, subject_of(start, _sample(), settings, place))
        for place in (device, "cpu")
    )
    for row, expected in zip(there, here, strict=True):
        assert row["value"] is not None, row
        np.testing.assert_allclose(row["value"], expected["value"], 0.1, err_msg=row["measure"])


class _Attending(ModuleArchitecture):
    """This small transformer classifies six tokens of six numbers."""

    name, input_shape = "attending", (6, 6)

    def module(self):
        layer = nn.TransformerEncoderLayer(6, 2, 8, dropout=0, batch_first=True)
        return nn.Sequential(layer, nn.Flatten(), nn.Linear(36, 3))


class _Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = nn.LSTM(6, 8, batch_first=True), nn.Linear(8, 3)

    def forward(self, x):
        return self.head(self.cell(x)[0].mean(dim=1))


class _Remembering(_Attending):
    def module(self):
        return _Recurrent()


class _Frozen(_Attending):
    def module(self):
        body = nn.Sequential(nn.Flatten(), nn.Linear(36, 64), nn.ReLU()).requires_grad_(False)
        return nn.Sequential(body, nn.Linear(64, 3))


def an_lstm_a_transformer_and_a_frozen_body_get_posteriors_and_measures(device):
    """Both differentiate in evaluation mode, which cuDNN's recurrent kernels refuse."""
    for model in (_Remembering(), _Attending(), _Frozen()):
        with patch.object(frozen, "MIN_SAVED", 0):
            start = _trained(
                model, device=device if isinstance(model, _Frozen) else "cpu", epochs=8
            )
            _trained(model, device=device, epochs=1)
            settings = {"epochs": 1, "batch_size": 48, "objective": "linear", "tau": 1e4}
            posterior = _posterior(start, device, shared_variance=True, **settings)
        assert bool(posterior.network.forwards) == isinstance(model, _Frozen)
        there, here = (
            estimate_error(posterior.network, _sample(), draws=12, runtime=Runtime(place)).error
            for place in (device, "cpu")
        )
        assert abs(there - here) < 0.1, (model, there, here)
        there, here = (
            measure_rows(
                curvature.MEASURES, subject_of(start, _sample(), MeasureSettings(examples=4), k)
            )
            for k in (device, "cpu")
        )
        for row, expected in zip(there, here, strict=True):
            np.testing.assert_allclose(row["value"], expected["value"], 0.05, err_msg=str(row))


def a_language_model_trains_and_gets_a_posterior(device):
    model = Lstm(embedding=4, hidden=[6], inputs=8, outputs=5, answers="tokens")
    x = (np.arange(48)[:, None] + np.arange(8)) % 5
    sample, risk = Examples(x, x[:, 1:]), NextToken().for_outputs(5)
    settings = TrainingSettings(replace(ADAM, loss="next_token"), StopRule(2, epochs=2))
    initial = Network(model, model.initial_weights(0))
    there, here = (train(initial, sample, settings, Runtime(k)).network for k in (device, "cpu"))
    for name, weight in here.weights.items():
        np.testing.assert_allclose(there.weights[name], weight, atol=1e-3, err_msg=name)
    task = Task(train=sample, network=there, initial=initial, risk=risk)
    method = PacBayes(epochs=1, batch_size=24, mc_draws=4, mc_batch=4, shared_variance=True)
    score = method.score(fit := method.fit(task, Runtime(device)), task, Runtime(device))
    assert 0 < method.bound(fit, score, Units.of(risk, sample))[0].value <= 1


def lazy_rows_train_as_held_ones_do(device):
    sample, settings = _sample(), TrainingSettings(ADAM, StopRule(1, epochs=1))
    streamed = Examples(lazy(sample.x.__getitem__, sample.x.shape, np.float32), sample.y)
    initial = Network(CNN, CNN.initial_weights(0))
    first, second = (train(initial, k, settings, Runtime(device)) for k in (sample, streamed))
    for name, weight in first.network.weights.items():
        np.testing.assert_array_equal(second.network.weights[name], weight, err_msg=name)


CHECKS = (
    training_gives_the_weights_of_the_cpu,
    training_resumes_bit_for_bit,
    posteriors_learn_and_are_scored_as_on_the_cpu,
    measures_are_those_of_the_cpu,
    an_lstm_a_transformer_and_a_frozen_body_get_posteriors_and_measures,
    a_language_model_trains_and_gets_a_posterior,
    lazy_rows_train_as_held_ones_do,
)
