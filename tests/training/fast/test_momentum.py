import numpy as np
import pytest
from library_support import LOSSES, assert_same_training, sparse_problem

from genbounds.core.arrays import Examples
from genbounds.training.fast.momentum import MomentumTrainer
from genbounds.training.recipe import Recipe, StopRule, TrainingSettings
from genbounds.training.reference import ReferenceTrainer
from genbounds.training.train import train

RECIPE = Recipe(momentum=0.9, batch_size=32)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("hidden", "bias"), [((130,), True), ((64, 9, 20), True), ((70,), False)])
def test_it_is_the_same_sgd(loss, hidden, bias):
    network, sample = sparse_problem(hidden, 1 if loss == "logistic" else 3, bias)
    recipe = Recipe(loss=loss, lr=0.05, momentum=0.9, batch_size=32)
    expected = ReferenceTrainer(network, sample, recipe, "cpu")
    assert_same_training(MomentumTrainer(network, sample, recipe), expected, 150, network.weights)


def test_it_resumes_its_own_run_exactly_and_that_of_torch_up_to_rounding():
    network, sample = sparse_problem((130, 9))
    ours, resumed = (MomentumTrainer(network, sample, RECIPE) for _ in range(2))
    theirs = ReferenceTrainer(network, sample, RECIPE, "cpu")
    for trainer in (ours, theirs):
        trainer.run_epoch(np.arange(150), 0)
    resumed.restore(ours.weights(), ours.optimizer_state())
    for trainer in (ours, resumed):
        trainer.run_epoch(np.arange(150), 0, rate=0.5)
    np.testing.assert_equal(resumed.weights(), ours.weights())
    resumed.restore(theirs.weights(), theirs.optimizer_state())
    assert_same_training(resumed, theirs, 150, network.weights)


def test_only_inputs_that_are_mostly_zeros_take_it():
    network, sample = sparse_problem()
    settings = TrainingSettings(RECIPE, StopRule(1, epochs=1))
    assert train(network, sample, settings).trainer == "momentum"
    assert train(network, Examples(sample.x + 1, sample.y), settings).trainer == "reference"


def test_divergence_is_reported():
    recipe = Recipe(loss="squared", lr=1e9, momentum=0.9, batch_size=32)
    outcome = train(*sparse_problem(), TrainingSettings(recipe, StopRule(3, epochs=3)))
    assert (outcome.trainer, outcome.status) == ("momentum", "diverged")
