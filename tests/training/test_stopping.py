import numpy as np
import pytest
import torch
from library_support import LOSSES

from genbounds.training.losses import loss_function
from genbounds.training.recipe import Recipe
from genbounds.training.stopping import mean_loss


@pytest.mark.parametrize("loss", [*LOSSES, "bounded_ce"])
def test_the_stopping_rule_sees_the_loss_that_is_trained(loss):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 5, (50, 1 if loss == "logistic" else 4))
    y = rng.integers(2, size=50)
    expected = loss_function(loss, 4.0)(torch.tensor(logits), torch.tensor(y)).item()
    assert mean_loss(Recipe(loss=loss), logits, y) == pytest.approx(expected)
