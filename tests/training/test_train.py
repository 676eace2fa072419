import pytest

from genbounds.networks.mlp import Mlp
from genbounds.training.recipe import Recipe
from genbounds.training.train import training_path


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
    model = Mlp(inputs=4, hidden=tuple(hidden), outputs=2)
    assert training_path(model, recipe, device) == path
