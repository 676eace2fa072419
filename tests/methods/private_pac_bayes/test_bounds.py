import math

import numpy as np
import pytest
import torch

from genbounds.methods.private_pac_bayes.bounds import BUDGETS, gibbs_kl, privacy_level
from genbounds.training.losses import bounded_cross_entropy


def test_the_bounded_loss_and_its_privacy_level():
    logits = torch.tensor([[1e4, -1e4]], dtype=torch.float64)
    assert bounded_cross_entropy(logits, torch.tensor([1])).item() == pytest.approx(4)
    assert bounded_cross_entropy(logits, torch.tensor([0])).item() == pytest.approx(
        -math.log(1 - math.exp(-4))
    )
    epsilon = privacy_level(1, 4, math.sqrt(60000), 60000)  # so m·ε² = 64
    assert BUDGETS["private_prior"](5, 60000, epsilon, 0.05) == pytest.approx(
        (5 + math.log(120000) + 128) / 59999
    )


def test_a_doubtful_kl_estimate_says_so():
    negative = gibbs_kl(100, np.full(9, 0.11), np.full(9, 0.1))
    assert negative.kl == pytest.approx(-1)
    assert "negative" in negative.doubts()[0]
    assert "unstable" in gibbs_kl(100, np.full(9, 0.01), np.linspace(0.1, 0.9, 9)).doubts()[0]
