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
