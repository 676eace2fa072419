"""The scorecard, on tables whose trends are known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import plan_of, tables_in, tiny

import genbounds
from genbounds.pipeline.settings.messages import ConfigError
from genbounds.report.scorecard import scorecard_rows, verdicts

SWEEP = ["case", "data.label_noise", "model.hidden"]


@pytest.fixture
def tables(tmp_path):
    runs = pd.DataFrame(
        product("ab", [0.0, 0.2], ["[10]", "[40]"], [100, 400, 1600], [0, 1]),
        columns=[*SWEEP, "m", "seed"],
    )
    m, noise, width = runs["m"], runs[SWEEP[1]], runs[SWEEP[2]].str.strip("[]").astype(int)
    error = m**-0.5 * np.exp(3 * noise)
    lost = (runs["case"] == "b") & (m == 1600)
    frames = {
        "runs": runs.assign(test_error=error, train_error=0.0, converged=~lost),
        "bounds": pd.concat(
            runs.assign(bound=name, margin_rule=rule, value=value, guarantee=guarantee)
            for name, rule, value, guarantee in (
                ("mine", "none", (0.1 / error).mask(lost, 1e9), None),
                ("bartlett17", "median", m**0.25 * width, 1000.0),
            )
        ),
        "certificates": runs.assign(
            theorem="maurer",
            predictor="stochastic",
            prior="initialisation",
            rigorous=True,
            passes=None,
            certificate=4 * error,
            test_error=1 - error,
        ),
    }
    for name, frame in frames.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    return tables_in(tmp_path, frames, SWEEP)


@pytest.fixture
def graded(tables):
    classes = [(swept, 2) for swept in tables["runs"][SWEEP].to_dict("records")]
    rows = scorecard_rows(tables, classes)
    return {(row["case"], row["bound"]): row for row in rows}


def has(row, **expected):
    assert {key: row[key] for key in expected} == pytest.approx(expected, abs=1e-9)


def test_a_norm_bound_that_grows(graded):
    row = graded["a", "bartlett17_median"]
    has(row, guarantee=False, predictor="trained network", runs=24, share_below_one=0)
    has(row, m_slope=0.25, test_error_m_slope=-0.5, width_slope=1, noise_slope=0)
    has(row, with_m="rises", with_width="rises", with_noise="flat", test_error_noise_slope=3)
    has(
        graded["a", "bartlett17_median_guarantee"],
        guarantee=True,
        median=1000,
        gap_correlation=None,
    )


def test_a_certificate_that_follows_the_error(graded):
    row = graded["a", "pac_bayes_initialisation"]
    has(row, guarantee=True, predictor="stochastic", m_slope=-0.5, with_noise="rises")
    has(row, gap_correlation=240 / 276, own_error_correlation=-240 / 276)  # 36 pairs are tied.
    has(row, share_below_one=1, share_below_chance=10 / 12)  # 0.4·exp(0.6) is above a half


def test_a_users_bound_is_graded_on_the_runs_that_converged(graded):
    has(graded["b", "mine"], runs=16, m_slope=0.5, with_noise="falls", gap_correlation=-0.8)


def test_the_page_sums_the_grades_up(graded, tmp_path):
    pd.DataFrame(graded.values()).to_csv(tmp_path / "scorecard.csv", index=False)
    found = verdicts(tables_in(tmp_path, ["runs", "scorecard"], SWEEP))
    certificate = "pac_bayes_initialisation (stochastic)"
    assert list(found) == ["a", "b"]
    assert found["a"] == [
        f"Guarantees that beat guessing in most runs: {certificate}.",
        f"Fall with m: {certificate}.",
        "Rise with m: mine; bartlett17_median.",
        "Grow with the width: bartlett17_median.",
        f"Rise with the label noise: {certificate}.",
        f"The highest rank correlation with the gap, +0.87: {certificate}.",
    ]


def test_the_scorecard_and_the_ranking_give_one_tau(tables, graded):
    runs = tables["runs"].query("case == 'a'").assign(gap=lambda k: k["test_error"])
    (ranked,) = genbounds.scorecard(runs, measures=["test_error"], test_size=100)["kendall_tau"]
    assert graded["a", "pac_bayes_initialisation"]["gap_correlation"] == pytest.approx(ranked)


def test_it_needs_a_bound():
    with pytest.raises(ConfigError, match="no bound to grade"):
        plan_of(tiny(analyses={"scorecard": {}}))
