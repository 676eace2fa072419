import pytest
from library_support import LOSSES, assert_same_training, training_problem

from genbounds.training.fast.sparse import SparseTrainer
from genbounds.training.recipe import Recipe
from genbounds.training.reference import ReferenceTrainer


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("depth", [0, 1, 2, 5])
def test_sparse_sweeps_are_the_same_sgd(loss, depth):
    network, sample = training_problem(depth + len(loss), depth, loss)
    recipe = Recipe(loss=loss, lr=0.01, batch_size=1)
    tuned = SparseTrainer(network, sample, recipe)
    expected = ReferenceTrainer(network, sample, recipe, "cpu")
    assert_same_training(tuned, expected, len(sample.y), network.weights)
