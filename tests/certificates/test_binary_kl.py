"""The inverse of the binary KL, against mpmath.

"Fault n" marks the guard against a known way to get a certificate wrong;
docs/development.md lists them.
"""

import math

import numpy as np
import pytest
from library_support import exact_inverse, exact_kl

from genbounds.certificates.binary_kl import kl_inverse
from genbounds.core.errors import GenboundsError


@pytest.mark.parametrize("q", [0, 5e-324, 1e-300, 1e-9, 0.028, 0.5, 0.999, 1 - 1e-16, 1])
@pytest.mark.parametrize("budget", [1e-30, 1e-12, 1e-5, 0.1, 3, 50, 1e6, math.inf])
def test_fault_3_the_inverse_is_rounded_up_and_tight_at_the_edges(q, budget):
    exact = exact_inverse(q, budget)
    assert exact <= kl_inverse(q, budget) <= min(1, exact + 1e-12)


def test_fault_3_the_inverse_is_never_too_small():
    rng = np.random.default_rng(0)
    for q, budget in zip(rng.beta(0.2, 0.2, 1000), 10 ** rng.uniform(-14, 1, 1000), strict=True):
        p = kl_inverse(q, budget)
        assert p == 1 or exact_kl(q, p) >= budget
        assert q <= p <= min(kl_inverse(q, 2 * budget), q + math.sqrt(budget / 2) + 1e-12)


@pytest.mark.parametrize(("q", "budget"), [(1.7, 0.1), (-0.1, 0.1), (math.nan, 1), (0.1, math.nan)])
def test_fault_6_an_unbounded_loss_cannot_enter_the_binary_kl(q, budget):
    with pytest.raises(GenboundsError):
        kl_inverse(q, budget)
