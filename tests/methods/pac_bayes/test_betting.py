import math

import numpy as np
import pytest

from genbounds.certificates.binary_kl import upper_mean
from genbounds.methods.pac_bayes.betting import betting_bound
from genbounds.methods.pac_bayes.bounds import error_bound
from genbounds.methods.pac_bayes.posterior import BatchEstimate
from genbounds.verify.formulas import betting_upper


@pytest.mark.parametrize("seed", range(20))
def test_it_agrees_with_the_auditors(seed):
    rng = np.random.default_rng(seed)
    histogram = np.bincount(rng.binomial(8, rng.random(), 500), minlength=9)
    assert betting_bound(histogram.tolist(), 4) == pytest.approx(betting_upper(histogram, 4))


def test_rare_ruinous_draws_fool_a_bound_that_counts_examples_and_not_this_one():
    rng, nats, truth = np.random.default_rng(0), math.log(20), 0.015 * 0.9 + 0.985 * 0.02
    counts = rng.binomial(250, np.where(rng.random((300, 200)) < 0.015, 0.9, 0.02))
    by_examples = [upper_mean(row.mean() / 250, 200 * 250, nats) for row in counts]
    by_draws = [betting_bound(np.bincount(row, minlength=251).tolist(), nats) for row in counts]
    assert (
        np.mean(np.array(by_draws) < truth) <= 0.05 < 0.3 < np.mean(np.array(by_examples) < truth)
    )


def test_a_short_last_batch_does_not_dilute_the_error():
    # Five examples in batches of 3 and 2, of which two are wrong in every pass.
    estimate = BatchEstimate("per_batch", 5, 10**6, 2 * 10**6, 3, [0, 2 * 10**6, 0, 0])
    assert 0.4 < error_bound(estimate, 5) < 0.402
