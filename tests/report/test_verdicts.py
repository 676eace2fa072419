"""Verdicts on trends, from tables whose curves are known."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

from genbounds.pipeline.analyses.registry import FIGURES, TABLES
from genbounds.report.declarations import StudyFacts
from genbounds.report.figures.writing import drawn
from genbounds.report.page import findings
from genbounds.report.summary import summary_of
from genbounds.report.tables import Tables
from genbounds.report.writing import write_tables

SIZES = [2**power for power in range(8, 19, 2)]
CONFIG = {"sweep": {}, "cases": {}}


def study(folder, runs, error, bound, more=(), **chosen):
    """Write a study's tables. ``error`` and ``bound`` are functions of a run's columns."""
    rng, results = np.random.default_rng(0), []
    for run in runs:
        errors = {"test_error": error(run) * rng.lognormal(0, 0.02), "train_error": 0.01}
        value = bound(run) * rng.lognormal(0, 0.02)
        rows = {"bounds": [{"bound": "mine", "margin_rule": "none", "value": value}]}
        results.append((run, rows | {"runs": [errors | {"converged": True}]}))
    declared = [TABLES[name] for name in ("runs", "norms", "bounds", "slopes", *more)]
    sweep = [key for key in runs[0] if key not in ("m", "seed")]
    classes = [({key: run[key] for key in sweep}, 2) for run in runs]
    write_tables(folder, declared, results, sweep, StudyFacts(classes, [], chosen=chosen))
    return Tables(folder, declared, sweep)


def answer(folder, bound, more=()):
    runs = [{"m": m, "seed": seed} for m, seed in product(SIZES, [0, 1])]
    tables = study(folder, runs, lambda k: 4 / k["m"] ** 0.5, lambda k: bound(k["m"]), more)
    return " ".join([*summary_of(tables, CONFIG, []).answers.values(), *findings(tables)[""]])


@pytest.mark.parametrize(
    ("power", "words"),
    [(-0.5, "as the error does"), (-0.13, "more slowly than"), (-1, "faster than the error")],
)
def test_a_bound_falls_as_the_error_does_only_at_its_rate(tmp_path, power, words):
    said = answer(tmp_path, lambda m: m**power)
    assert words in said
    assert ("as the error does" in said) == (power == -0.5)
    assert f"slope {power:+.2f}, against -0.50" in said


def test_a_bound_that_rises_and_falls_gets_its_turn_and_no_single_slope(tmp_path):
    said = answer(tmp_path, lambda m: min(m**0.1, 4096**0.4 * m**-0.3), ["scorecard"])
    assert re.search(r"at m = 4,096 and then falls \(slope -0.(29|30) from there; the err", said)
    assert "as the error does" not in said
    assert "falls with" not in said.replace("error falls with", "")
    assert list(pd.read_csv(tmp_path / "slopes.csv")["turns_at"].dropna()) == [4096]
    assert list(pd.read_csv(tmp_path / "scorecard.csv")["with_m"]) == ["turns"]


WIDTHS = {"[2]": 0.5, "[8]": 0.3, "[16]": 0.4, "[64]": 0.2, "[512]": 0.1}


def test_double_descent_is_named_and_drawn_on_a_numeric_axis(tmp_path):
    runs = [{"m": 100, "seed": s, "model.hidden": width} for width, s in product(WIDTHS, [0, 1])]
    tables = study(
        tmp_path,
        runs,
        lambda run: WIDTHS[run["model.hidden"]],
        lambda run: int(run["model.hidden"][1:-1]),
        ["against"],
        against={"setting": "model.hidden", "quantities": ["mine", "mien"]},
    )
    summary = summary_of(tables, CONFIG, [])
    assert summary.answers["Along model.hidden"] == (
        "The test error dips at model.hidden = 8, peaks at model.hidden = 16 and then "
        "falls. The training error stays at 0.01. mine rises."
    )
    assert "mien along model.hidden. Did you mean 'mine'" in summary.warnings[0]
    for name in ("against", "bounds"):
        errors, bound = drawn(FIGURES[name], tables, []).axes
        assert [line.get_label() for line in errors.lines] == ["test", "training"]
        assert list(bound.lines[0].get_xdata()) == pytest.approx([2, 8, 16, 64, 512])
        assert bound.get_xscale() == "log"
