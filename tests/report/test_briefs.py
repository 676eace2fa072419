"""Short tables, and what is worth a verdict or a figure."""

import pandas as pd
import pytest
from matplotlib.figure import Figure

from genbounds.pipeline.analyses.registry import TABLES
from genbounds.report.briefs import brief_of, even
from genbounds.report.figures.style import shows_something
from genbounds.report.latex import latex_brief
from genbounds.report.scorecard import verdicts
from genbounds.report.tables import Tables


def tables_of(**columns):
    frames = {
        k: pd.DataFrame(v).reindex(columns=["m", "seed", *TABLES[k].columns])
        for k, v in columns.items()
    }
    return Tables(frames, [TABLES[name] for name in frames], [])


RUNS = {"m": 1000, "seed": [0, 1], "converged": True, "test_error": [0.1, 0.2]}


def test_errors_are_averaged_and_certificates_are_the_largest_rounded_up():
    rows = {
        "m": 1000,
        "seed": [0, 1],
        "certificate": [0.2, 0.30001],
        "kl": [5, 70],
        "rigorous": True,
    }
    rows |= {"theorem": "maurer", "predictor": "stochastic", "prior": "split", "confidence": 0.965}
    tables = tables_of(runs=RUNS, certificates=rows)
    assert brief_of(TABLES["runs"], tables).groups == {"": [["1,000", "0.150"]]}
    latex = latex_brief(brief_of(TABLES["certificates"], tables))
    assert "stochastic & $1{,}000$ & -- & $70$ & $0.301$ & $0.965$" in latex


@pytest.mark.parametrize(("union", "error_bound"), [(0.1, 0.101), (250.0, 0.101), (0.1, 0.2)])
def test_the_short_table_shows_each_term_that_matters(union, error_bound):
    rows = {"m": [1000], "seed": 0, "certificate": 0.3, "kl": 5, "rigorous": True}
    rows |= {"theorem": "maurer", "predictor": "stochastic", "prior": "split", "confidence": 0.965}
    rows |= {"union_nats": union, "mc_error": 0.1, "mc_error_bound": error_bound}
    heads = brief_of(TABLES["certificates"], tables_of(runs=RUNS, certificates=rows)).heads
    assert ("Union" in heads, "With MC" in heads) == (union > 1, error_bound > 0.15)


def test_a_column_has_even_digits():
    assert even([1.0, 0.5, float("nan")]) == ["1.000", "0.500", "–"]
    assert even([12.34, 3.0]) == ["12.3", "3.0"]
    assert even([1.231e9, 20], up=True) == ["1.24e9", "2.00e1"]


def test_three_runs_give_no_verdict():
    graded = {"bound": ["b"], "predictor": "trained network", "runs": 3, "gap_correlation": 1.0}
    (sentence,) = verdicts(tables_of(runs=RUNS, scorecard=graded))[""]
    assert "too few runs for a verdict: 3" in sentence


@pytest.mark.parametrize(
    ("y", "shown"), [([], False), ([1, 2], False), ([1, 1, 1], False), ([1, 2, 1], True)]
)
def test_a_blank_flat_or_two_point_figure_is_not_shown(y, shown):
    axes = (figure := Figure()).add_subplot()
    axes.plot(y)
    axes.axvline(0)
    assert shows_something(figure) == shown
