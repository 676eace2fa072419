import math

import pytest

from genbounds.certificates.binary_kl import kl_inverse
from genbounds.certificates.objectives import NOMINAL_NATS, kl_weight


@pytest.mark.parametrize(
    ("objective", "value"),
    [
        ("kl", lambda loss, kl: kl_inverse(loss, (kl + NOMINAL_NATS) / 5000)),
        ("sqrt", lambda loss, kl: loss + math.sqrt((kl + NOMINAL_NATS) / 10000)),
        ("linear", lambda loss, kl: loss + kl / 5000),
    ],
)
def test_the_weight_of_the_kl_is_the_ratio_of_the_objectives_derivatives(objective, value):
    by_kl = (value(0.05, 300.01) - value(0.05, 299.99)) / 0.02
    by_loss = (value(0.05001, 300) - value(0.04999, 300)) / 0.00002
    assert kl_weight(objective, 0.05, 300, 5000, None) == pytest.approx(by_kl / by_loss, rel=1e-5)
