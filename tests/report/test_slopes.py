"""Slopes and their intervals, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from genbounds.report.slopes import clustered_slope, common_slope, power_law

SIZES = np.array([100.0, 200, 400, 800])


def test_a_slope_and_its_interval_agree_with_scipy():
    m = np.repeat(SIZES, 3)
    values = m**0.3 * np.random.default_rng(0).lognormal(0, 0.1, 12)
    expected, fit = stats.linregress(np.log(m), np.log(values)), power_law(m, values)
    assert (fit["slope"], fit["intercept"]) == pytest.approx((expected.slope, expected.intercept))
    assert fit["ci_high"] - fit["slope"] == pytest.approx(stats.t.ppf(0.975, 10) * expected.stderr)


def test_a_slope_says_what_it_lacks():
    fit = power_law(SIZES[:3], np.array([4.0, 2, 0]))
    assert (fit["slope"], fit["ci_low"], fit["points"]) == (pytest.approx(-1), None, 2)
    assert "not above zero" in fit["note"]
    assert power_law(SIZES[:1], SIZES[:1])["slope"] is None


def test_the_interval_is_that_of_a_regression_with_an_intercept_for_each_group():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=20)
    x, y = rng.normal(groups), rng.normal(5 * groups)
    design = np.column_stack([x, np.eye(3)[groups]])
    (slope, *_), (squares,), _, _ = np.linalg.lstsq(design, y)
    error = np.sqrt(squares / 16 * np.linalg.inv(design.T @ design)[0, 0])
    low, high = stats.t.interval(0.95, 16, slope, error)
    expected = {"slope": slope, "ci_low": low, "ci_high": high}
    assert common_slope(x, y, groups) == pytest.approx(expected, abs=1e-9)


def test_copies_of_a_run_do_not_narrow_the_interval():
    x, y = np.random.default_rng(0).normal(size=(2, 6))
    line = stats.linregress(x, y)
    low, high = stats.t.interval(0.95, 4, line.slope, line.stderr)
    groups, clusters = np.divmod(np.arange(18), 6)
    fit = clustered_slope(x[clusters], y[clusters] + groups, groups, clusters)
    assert fit == pytest.approx({"slope": line.slope, "ci_low": low, "ci_high": high}, abs=1e-9)


MANY = np.array([1024.0, 4096, 16384, 32768, 65536, 131072, 524288])


def test_a_peak_is_named_even_with_one_seed():
    """These are values of neyshabur18 on hyperspheres, at the widths 1,000 and 4,000."""
    for values in ([227, 280, 314, 284, 246, 183, 109], [457, 547, 551, 497, 400, 326, 193]):
        fit = power_law(MANY, np.array(values))
        assert (fit["turns_at"], fit["dips_at"]) == (16384, None)
        late = stats.linregress(np.log(MANY[2:]), np.log(values[2:]))
        assert fit["slope_after"] == pytest.approx(late.slope)


def test_a_dip_and_a_peak_are_both_named():
    values = np.repeat([5, 3, 2, 3, 4, 2, 1], 3) * np.random.default_rng(0).lognormal(0, 0.05, 21)
    fit = power_law(np.repeat(MANY, 3), values)
    assert (fit["dips_at"], fit["turns_at"]) == (16384, 65536)


@pytest.mark.parametrize("seeds", [1, 3])
def test_noise_alone_seldom_makes_a_peak(seeds):
    rng, m = np.random.default_rng(0), np.repeat(MANY, seeds)
    peaks = [power_law(m, rng.lognormal(size=len(m)))["turns_at"] for _ in range(300)]
    assert np.mean([peak is not None for peak in peaks]) <= 0.05
    assert power_law(m, np.full(len(m), 0.3))["turns_at"] is None
