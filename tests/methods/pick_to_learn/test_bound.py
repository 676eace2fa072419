import math

import mpmath
import numpy as np
import pytest

from genbounds.certificates.binomial import clopper_pearson
from genbounds.methods.pick_to_learn.bound import compression_bound
from genbounds.verify.formulas import compression_upper


@pytest.mark.parametrize(
    ("k", "n", "delta", "expected"),
    [
        (0, 100, 0.05, 0.0438647782),
        (1, 2, 0.05, 1 - 0.05 / 4),
        (10, 100, 0.05, 0.2051323322),
        (50, 1000, 0.01, 0.0777992309),
        (838, 60000, 0.035, 0.0156799358),
        (838, 60000, 0.035 / 23_808_556_800, 0.0180040854),
        (7, 7, 0.05, 1),
    ],
)
def test_both_forms_give_the_tabled_roots(k, n, delta, expected):
    """The roots were found with SciPy, apart from this code."""
    for bound in (compression_bound, compression_upper):
        assert bound(k, n, -math.log(delta)) == pytest.approx(expected, abs=1e-10)


def test_it_is_rounded_up_and_no_less_than_a_hold_out_bound():
    rng = np.random.default_rng(0)
    for _ in range(25):
        n, nats = int(rng.integers(2, 150)), rng.uniform(1, 25)
        found = compression_bound(k := int(rng.integers(n)), n, nats)
        assert found >= clopper_pearson(k, n, nats)
        with mpmath.workdps(40):
            rest = 1 - mpmath.mpf(found)
            terms = (math.comb(m, k) * rest ** (m - n) for m in range(k, n) if rest)
            assert not rest or mpmath.fsum(terms) >= n * math.comb(n, k) * mpmath.exp(nats)
