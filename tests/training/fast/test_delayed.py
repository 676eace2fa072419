import pytest
from library_support import LOSSES, assert_same_training, training_problem

from genbounds.training.fast import single
from genbounds.training.fast.delayed import DelayedTrainer
from genbounds.training.recipe import Recipe
from genbounds.training.reference import ReferenceTrainer
from genbounds.training.train import make_trainer


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("batch_size", [1, 2, 3, 7, 16, 25, 64, 1000])
def test_delayed_updates_are_the_same_sgd(loss, batch_size):
    network, sample = training_problem(batch_size + len(loss), 1, loss)
    recipe = Recipe(loss=loss, lr=0.05, batch_size=batch_size)
    tuned = DelayedTrainer(network, sample, recipe)
    expected = ReferenceTrainer(network, sample, recipe, "cpu")
    assert_same_training(tuned, expected, len(sample.y), network.weights)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("seed", range(5))
def test_the_register_kernel_is_the_same_sgd(loss, seed, monkeypatch):
    monkeypatch.setattr(single, "ROWS_AT_ONCE", 50)
    network, sample = training_problem(seed + len(loss), 1, loss)
    recipe = Recipe(loss=loss, lr=0.05, batch_size=1)
    tuned = make_trainer(network, sample, recipe, "cpu")
    assert isinstance(tuned, single.SingleTrainer)
    expected = ReferenceTrainer(network, sample, recipe, "cpu")
    assert_same_training(tuned, expected, len(sample.y), network.weights)
