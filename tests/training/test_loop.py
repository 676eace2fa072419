import numpy as np
import pytest

from genbounds.core.arrays import Examples
from genbounds.core.margins import margins
from genbounds.core.runtime import NoResume, Runtime
from genbounds.networks.mlp import Mlp
from genbounds.networks.network import Network
from genbounds.store.resume import ResumeFile
from genbounds.training.recipe import Recipe, StopRule, TrainingSettings
from genbounds.training.train import train


def trained(recipe, rule, count=1500, resume=None):
    """On separable points. Returns the checkpoint, its logits and the labels."""
    model = Mlp(inputs=2, hidden=(16,), outputs=2)
    x = np.random.default_rng(0).standard_normal((count, 2), np.float32)
    network, sample = (
        Network(model, model.initial_weights(0)),
        Examples(x, (x[:, 0] > 0).astype(int)),
    )
    runtime = Runtime(resume=resume or NoResume())
    checkpoint = train(network, sample, TrainingSettings(recipe, rule), runtime)
    return checkpoint, checkpoint.network.predictor()(x), sample.y


def test_training_stops_at_the_first_epoch_that_reaches_the_margin():
    recipe = Recipe(batch_size=16)
    outcome, logits, y = trained(recipe, StopRule(500, margin=2, fraction=0.9))
    assert outcome.status == "converged"
    assert (margins(logits, y) < 2).mean() <= 0.1
    assert outcome.curve["examined"][0] < 1500 == outcome.curve["examined"][-1]
    earlier, logits, y = trained(recipe, StopRule(outcome.epochs - 1, margin=2, fraction=0.9))
    assert earlier.status == "max_epochs"
    assert (margins(logits, y) < 2).mean() > 0.1


def test_training_stops_at_a_loss():
    outcome, logits, y = trained(Recipe(loss="squared"), StopRule(500, loss=0.06))
    assert ((logits - np.eye(2)[y]) ** 2).mean() <= 0.06 < outcome.curve["loss"][-2]


@pytest.mark.parametrize("momentum", [0, 0.5])
def test_divergence_is_reported(momentum):
    outcome, _, _ = trained(
        Recipe(loss="squared", lr=1e6, momentum=momentum), StopRule(9, epochs=9)
    )
    assert outcome.status == "diverged"


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"momentum": 0.9},
        {"optimizer": "adam"},
        {"optimizer": "sgld", "options": {"decay": 0.5}},
        {"optimizer": "entropy_sgd", "momentum": 0.9, "options": {"inner_steps": 3}},
        {"optimizer": "entropy_sgld", "options": {"tau": 100, "inner_steps": 3}},
    ],
)
def test_a_resumed_run_is_the_same_bit_for_bit(settings, tmp_path):
    recipe = Recipe(lr=0.05, batch_size=30, shuffle=True, snapshots=(1, 4), **settings)
    whole, _, _ = trained(recipe, StopRule(6, epochs=6), 100)
    trained(recipe, StopRule(3, epochs=6), 100, ResumeFile(tmp_path / "state.h5", 0))
    resumed, _, _ = trained(recipe, StopRule(6, epochs=6), 100, ResumeFile(tmp_path / "state.h5"))
    saved = ResumeFile(tmp_path / "state.h5").load()["curve"]["seconds"]
    np.testing.assert_array_equal(resumed.curve["seconds"][:2], saved)  # it did not start afresh
    np.testing.assert_equal(resumed.network.weights, whole.network.weights)
    np.testing.assert_equal(resumed.snapshots, whole.snapshots)
