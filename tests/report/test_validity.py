"""The trial of a bound: its level over simulated studies, its power, and its words."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from genbounds.certificates.claims import claim_row, excess_nats
from genbounds.data.sampling import SampleSettings, draw_indices
from genbounds.report.validity import LEVEL, UNKNOWN_POOL, trial
from genbounds.task.risks import Absolute
from genbounds.task.units import Units

STUDIES = 400


def claims_of(runs, values, errors, tested, delta):
    nats = [excess_nats(*pair, tested) for pair in zip(values, errors, strict=True)]
    cells = {"value": values, "test_error": errors, "excess_nats": nats, "delta": delta}
    return pd.DataFrame(runs, columns=["m", "seed"]).assign(**cells, note=None)


def is_within_level(refutations):
    return stats.binomtest(sum(refutations), len(refutations), LEVEL, "greater").pvalue > 0.01


@pytest.mark.parametrize(("delta", "variants", "seeds"), [(0.05, 1, 4), (0.3, 1, 10), (0.2, 6, 2)])
def test_a_true_and_exactly_tight_bound_is_seldom_refuted(delta, variants, seeds):
    """It equals the risk, or fails grossly with the chance δ. All runs share one test set, and the
    sizes and variants of a seed fail together, as by their initial weights."""
    rng, refutations, naive = np.random.default_rng(0), [], []
    runs = [*product([100, 400], range(seeds))] * variants
    for _ in range(STUDIES):
        fails = np.tile(rng.random(seeds) < delta, 2 * variants)
        errors = np.full(len(runs), rng.binomial(500, 0.3) / 500)
        found = trial(claims_of(runs, np.where(fails, 0.01, 0.3), errors, 500, delta))
        refutations.append(found["refuted"])
        naive.append(stats.binom.sf(found["below_test_error"] - 1, len(runs), delta) < LEVEL)
    assert is_within_level(refutations)
    assert not is_within_level(naive)  # A plain count of the runs below the test error would fail.


def test_overlapping_samples_do_not_refute_a_true_bound():
    """The bound fails where the sample's mean is in its upper δ tail, so overlaps correlate it."""
    rng, runs, pool, delta = np.random.default_rng(0), [(90, seed) for seed in range(12)], 100, 0.2
    samples = [draw_indices(SampleSettings(*run, pool_size=pool)) for run in runs]
    outcomes = {(pool,): [], (): []}
    for _ in range(STUDIES):
        data = rng.normal(size=pool)
        fails = [data[rows].sum() / 90**0.5 > stats.norm.isf(delta) for rows in samples]
        claims = claims_of(runs, np.where(fails, 0.01, 0.3), [0.3] * 12, 10**6, delta)
        for pools, refutations in outcomes.items():
            refutations.append(trial(claims, pools)["refuted"])
    assert [is_within_level(refutations) for refutations in outcomes.values()] == [True, False]


def test_a_false_bound_is_refuted_unless_all_runs_share_their_sample():
    runs = [*product([100, 200, 400, 800], [0, 1])]
    claims = claims_of(runs, [m**-0.5 for m, _ in runs], [0.25] * 8, 2000, 0.05)
    found = trial(claims)
    assert (found["refuted"], found["runs"], found["violations"]) == (True, 8, 8)
    assert found["p_value"] == pytest.approx(0.01 + 5 * 0.05**2)
    assert trial(claims, [60_000])["refuted"]
    shared = trial(claims, [UNKNOWN_POOL])
    assert (shared["refuted"], shared["violations"], shared["samples"]) == (False, 8, 1)
    assert "too few separate" in shared["note"]


def test_a_bound_that_fails_only_at_the_largest_size_is_refuted():
    runs = [*product([100, 200, 400, 800], range(3))]
    values = [0.01 if m == 800 else 0.5 for m, _ in runs]
    assert trial(claims_of(runs, values, [0.25] * 12, 2000, 0.05))["refuted"]


def test_runs_without_a_value_still_count_as_trials():
    """A true bound may answer only on the δ of the samples where it is wrong."""
    runs = [(100, seed) for seed in range(60)]
    claims = claims_of(runs, [0.0] * 60, [0.3] * 60, 1000, 0.05)
    claims.loc[3:, ["value", "excess_nats"]] = math.nan
    found = trial(claims)
    assert (found["runs"], found["violations"], found["refuted"]) == (3, 3, False)


def test_a_claim_is_weighed_in_shares_of_the_range_and_by_groups():
    test = Units(Absolute(100, 300), np.full(40, 150.0), np.repeat(np.arange(10), 4))
    row = claim_row("mine", "own", 20.0, 0.05, 0.4, test)
    assert row["test_error"] == pytest.approx(80)
    assert row["excess_nats"] == pytest.approx(10 * stats.entropy([0.4, 0.6], [0.1, 0.9]))
