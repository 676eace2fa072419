"""These need no Snakemake, which a machine with a GPU may lack."""

import pytest
from library_support import assert_same_training, needs_gpu, training_problem

from genbounds.training.fast.graphed import GraphedTrainer
from genbounds.training.recipe import Recipe
from genbounds.training.reference import ReferenceTrainer


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize(
    "recipe",
    [Recipe(batch_size=1, lr=0.02), Recipe(batch_size=3, momentum=0.5), Recipe("adam", lr=1e-3)],
)
def test_graph_replay_is_the_same_training(recipe, device):
    def run_and_keep(work):
        work()
        return work

    network, sample = training_problem(4, 2)
    capture = [run_and_keep] if device == "cpu" else []
    graphed = GraphedTrainer(network, sample, recipe, device, *capture)
    expected = ReferenceTrainer(network, sample, recipe, device)
    assert_same_training(graphed, expected, len(sample.y), network.weights)
