import math

import numpy as np
import pytest
from library_support import exact_inverse
from scipy import stats
from scipy.stats import beta

from genbounds.certificates.binomial import clopper_pearson
from genbounds.methods.pac_bayes.bounds import prior_mean
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.methods.pac_bayes.posterior import Estimate, Scores
from genbounds.task.risks import ERROR
from genbounds.task.units import Units


def test_the_hold_out_bound_is_no_smaller_than_the_exact_binomial_one():
    scores = Scores(Estimate("per_example", 1000, 1, 0), prior_error=0.02)
    (bound,) = prior_mean(PacBayes(), scores, Units(ERROR, np.zeros(1000, int)))
    assert (
        stats.beta.ppf(1 - 0.035, 21, 980)
        < bound.value
        <= exact_inverse(0.02, -math.log(0.035) / 1000) + 1e-9
    )


@pytest.mark.parametrize("delta", [0.5, 0.035, 1e-30])
@pytest.mark.parametrize(
    ("errors", "n"), [(0, 100), (5, 100), (50, 10_000), (9, 10), (4000, 10**5)]
)
def test_clopper_pearson_is_the_quantile_of_the_beta_distribution_rounded_up(errors, n, delta):
    exact = beta.isf(delta, errors + 1, n - errors)
    assert exact <= clopper_pearson(errors, n, -math.log(delta)) <= exact * (1 + 1e-7)
