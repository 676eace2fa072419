import numpy as np
import torch

from genbounds.training.optimizers import restore_state, whole_state


def test_an_optimiser_with_a_numpy_learning_rate_resumes():
    first, second = (torch.optim.SGD([torch.ones(1)], lr) for lr in (1 / np.sqrt(16), 1.0))
    restore_state(second, whole_state(first))
    assert second.param_groups[0]["lr"] == 0.25
