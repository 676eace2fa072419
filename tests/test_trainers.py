import numpy as np
import pytest
import torch

from genbounds.core.arrays import Examples
from genbounds.core.margins import margins
from genbounds.networks import mlp
from genbounds.networks.modules import load
from genbounds.store.resume import Resume
from genbounds.training.choose import make_trainer, training_path
from genbounds.training.fast.delayed import DelayedTrainer
from genbounds.training.fast.graphed import GraphedTrainer
from genbounds.training.loop import fit
from genbounds.training.losses import loss_function
from genbounds.training.recipe import Recipe, StopRule
from genbounds.training.reference import ReferenceTrainer
from genbounds.training.fast.sparse import SparseTrainer
from genbounds.training.stopping import mean_loss

LOSSES = ["sigmoid_ce", "softmax_ce", "squared", "logistic"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch sees no GPU")


def random_problem(seed, depth, loss="sigmoid_ce"):
    rng = np.random.default_rng(seed)
    inputs, count = int(rng.integers(1, 40)), int(rng.integers(5, 300))
    outputs = 1 if loss == "logistic" else int(rng.integers(2, 6))
    model = {"name": "mlp", "inputs": inputs, "outputs": outputs, "init": "xavier"}
    model |= {"hidden": rng.integers(3, 70, depth).tolist(), "bias": bool(rng.integers(2))}
    x = rng.standard_normal((count, inputs), np.float32) / np.float32(np.sqrt(inputs))
    x[rng.random(x.shape) < 0.3] = 0
    return (
        model,
        mlp.initialise(model, seed),
        Examples(x, rng.integers(max(2, outputs), size=count)),
    )


def reference(model, weights, sample, recipe, device="cpu"):
    return ReferenceTrainer(load(mlp.build(model), weights, device), sample, recipe, device)


def assert_same_training(trainer, expected, count, start, tolerance=2e-5):
    for epoch in range(2):
        order = np.random.default_rng(epoch).permutation(count)
        trainer.run_epoch(order, 0)
        expected.run_epoch(order, 0)
    got, wanted = trainer.weights(), expected.weights()
    assert list(got) == list(wanted)
    assert max(np.abs(wanted[name] - start[name]).max() for name in start) > 10 * tolerance
    for name in wanted:
        np.testing.assert_allclose(got[name], wanted[name], atol=tolerance)
    np.testing.assert_allclose(trainer.logits(slice(9)), expected.logits(slice(9)), atol=1e-3)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("batch_size", [1, 2, 3, 7, 16, 25, 64, 1000])
def test_delayed_updates_are_the_same_sgd(loss, batch_size):
    model, weights, sample = random_problem(batch_size + len(loss), 1, loss)
    recipe = Recipe(loss=loss, lr=0.05, batch_size=batch_size)
    tuned = DelayedTrainer(weights, sample, recipe)
    assert_same_training(tuned, reference(model, weights, sample, recipe), len(sample.y), weights)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("depth", [0, 1, 2, 5])
def test_sparse_sweeps_are_the_same_sgd(loss, depth):
    model, weights, sample = random_problem(depth + len(loss), depth, loss)
    recipe = Recipe(loss=loss, lr=0.01, batch_size=1)
    tuned = SparseTrainer(weights, sample, recipe)
    assert_same_training(tuned, reference(model, weights, sample, recipe), len(sample.y), weights)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize(
    "recipe",
    [Recipe(batch_size=1, lr=0.02), Recipe(batch_size=3, momentum=0.5), Recipe("adam", lr=1e-3)],
)
def test_graph_replay_is_the_same_training(recipe, device):
    def run_and_keep(work):
        work()
        return work

    model, weights, sample = random_problem(4, 2)
    capture = [run_and_keep] if device == "cpu" else []
    graphed = GraphedTrainer(
        load(mlp.build(model), weights, device), sample, recipe, device, *capture
    )
    expected = reference(model, weights, sample, recipe, device)
    assert_same_training(graphed, expected, len(sample.y), weights)


@pytest.mark.parametrize(
    ("hidden", "recipe", "device", "path"),
    [
        ([9], Recipe(), "cpu", "delayed"),
        ([9, 9], Recipe(batch_size=1), "cpu", "sparse"),
        ([9, 9], Recipe(), "cpu", "reference"),
        ([9], Recipe(momentum=0.9), "cpu", "reference"),
        ([9], Recipe(loss="bounded_ce"), "cpu", "reference"),
        ([9], Recipe("adam"), "cuda:1", "graphed"),
        ([9], Recipe("entropy_sgd"), "cuda:1", "reference"),
    ],
)
def test_the_path_is_chosen_by_what_it_can_compute(hidden, recipe, device, path):
    assert training_path({"name": "mlp", "hidden": hidden}, recipe, device) == path


@pytest.mark.parametrize("loss", [*LOSSES, "bounded_ce"])
def test_the_stopping_rule_sees_the_loss_that_is_trained(loss):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 5, (50, 1 if loss == "logistic" else 4))
    y = rng.integers(2, size=50)
    expected = loss_function(loss, 4.0)(torch.tensor(logits), torch.tensor(y)).item()
    assert mean_loss(Recipe(loss=loss), logits, y) == pytest.approx(expected)


def separable(count):
    model = {
        "name": "mlp",
        "inputs": 2,
        "outputs": 2,
        "hidden": [16],
        "bias": True,
        "init": "xavier",
    }
    x = np.random.default_rng(0).standard_normal((count, 2), np.float32)
    return model, mlp.initialise(model, 0), Examples(x, (x[:, 0] > 0).astype(int))


def train(recipe, rule, count=1500, resume=None):
    model, weights, sample = separable(count)
    trainer = make_trainer(mlp, model, weights, sample, recipe, "cpu")
    outcome = fit(trainer, sample.y, recipe, rule, 0, resume)
    logits = mlp.predictor(model, outcome.weights, "cpu")(sample.x)
    return outcome, logits, sample.y


def test_training_stops_at_the_first_epoch_that_reaches_the_margin():
    recipe = Recipe(batch_size=16)
    outcome, logits, y = train(recipe, StopRule(500, margin=2, fraction=0.9))
    assert outcome.status == "converged"
    assert (margins(logits, y) < 2).mean() <= 0.1
    assert outcome.curve["examined"][0] < 1500 == outcome.curve["examined"][-1]
    earlier, logits, y = train(recipe, StopRule(outcome.epochs - 1, margin=2, fraction=0.9))
    assert earlier.status == "max_epochs"
    assert (margins(logits, y) < 2).mean() > 0.1


def test_training_stops_at_a_loss():
    outcome, logits, y = train(Recipe(loss="squared"), StopRule(500, loss=0.06))
    assert ((logits - np.eye(2)[y]) ** 2).mean() <= 0.06 < outcome.curve["loss"][-2]


@pytest.mark.parametrize("momentum", [0, 0.5])
def test_divergence_is_reported(momentum):
    outcome, _, _ = train(Recipe(loss="squared", lr=1e6, momentum=momentum), StopRule(9, epochs=9))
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
    recipe = Recipe(lr=0.05, batch_size=30, shuffle=True, snapshots=[1, 4], **settings)
    whole, _, _ = train(recipe, StopRule(6, epochs=6), 100)
    train(recipe, StopRule(3, epochs=6), 100, Resume(tmp_path / "state.h5", "k", 0))
    resumed, _, _ = train(recipe, StopRule(6, epochs=6), 100, Resume(tmp_path / "state.h5", "k"))
    saved = Resume(tmp_path / "state.h5", "k").load("curve")["curve"]["seconds"]
    np.testing.assert_array_equal(resumed.curve["seconds"][:2], saved)  # it did not start afresh
    np.testing.assert_equal(resumed.weights, whole.weights)
    np.testing.assert_equal(resumed.snapshots, whole.snapshots)


def test_initialisations_have_their_published_ranges():
    model = {"inputs": 300, "hidden": [400], "outputs": 2, "bias": True}
    xavier = mlp.initialise(model | {"init": "xavier"}, 0)
    assert np.abs(xavier["0.weight"]).max() == pytest.approx(np.sqrt(6 / 700), rel=1e-3)
    assert np.abs(xavier["0.bias"]).max() == pytest.approx(np.sqrt(6 / 401), rel=2e-2)
    normal = mlp.initialise(model | {"init": "truncated_normal"}, 0)
    assert np.abs(normal["0.weight"]).max() <= 0.08
    assert normal["0.weight"].std() == pytest.approx(0.04 * 0.8796, rel=1e-2)  # cut at 2σ
    assert set(normal["0.bias"]) == {np.float32(0.1)}
    assert not normal["2.bias"].any()
