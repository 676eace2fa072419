import math

from library_support import exact_inverse
from scipy import stats

from genbounds.certificates.hold_out import hold_out_row


def test_the_hold_out_bound_is_no_smaller_than_the_exact_binomial_one():
    bound = hold_out_row(0.02, 1000, 0.035, 1, 2, predictor="prior mean", prior="split").certificate
    assert (
        stats.beta.ppf(1 - 0.035, 21, 980)
        < bound
        <= exact_inverse(0.02, -math.log(0.035) / 1000) + 1e-9
    )
