import pytest
from library_support import LOSSES, assert_same_training, training_problem

from genbounds.training.fast.delayed import DelayedTrainer
from genbounds.training.recipe import Recipe
from genbounds.training.reference import ReferenceTrainer


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("batch_size", [1, 2, 3, 7, 16, 25, 64, 1000])
def test_delayed_updates_are_the_same_sgd(loss, batch_size):
    network, sample = training_problem(batch_size + len(loss), 1, loss)
    recipe = Recipe(loss=loss, lr=0.05, batch_size=batch_size)
    tuned = DelayedTrainer(network, sample, recipe)
    expected = ReferenceTrainer(network, sample, recipe, "cpu")
    assert_same_training(tuned, expected, len(sample.y), network.weights)
