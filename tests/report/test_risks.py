"""What a reader is told of risks other than the plain error, from hand-made tables."""

import numpy as np
import pandas as pd
import pytest
from support import plan_of, tiny

from genbounds.core.errors import GenboundsError
from genbounds.pipeline.analyses.registry import FIGURES, TABLES
from genbounds.report import about_certificates as about
from genbounds.report import page
from genbounds.report.briefs import brief_of
from genbounds.report.figures.writing import drawn
from genbounds.report.latex import latex_brief
from genbounds.report.risks import worded
from genbounds.report.slopes import slope_rows
from genbounds.report.summary import setup_line
from genbounds.report.tables import Tables, VariantTables
from genbounds.task import risks

RUN = {"m": 100, "seed": 0, "converged": True, "train_error": 0.1, "test_error": 0.2}
ROW = {"m": 100, "seed": 0, "theorem": "code_length", "predictor": "deterministic", "n": 100}
ROW |= {"prior": "none", "rigorous": True, "vacuous": False, "confidence": 0.965, "bits": 64}
ROW |= {"mc_error": 0.1, "certificate": 0.3, "test_error": 0.2, "baseline": 0.5, "repeated": 0}
ROW |= {"union_nats": 0, "candidate_nats": 0, "risk": "error", "unit": "example"}
SQUARED = str(risks.Squared(0, 100))
NAME = "<b>$x_1$ & {0}"


def tables_of(*rows, runs=({},), without=(), **others):
    given = {"runs": [RUN | run for run in runs], "certificates": [ROW | row for row in rows]}
    frames = {
        name: pd.DataFrame(own).reindex(columns=["m", "seed", *TABLES[name].columns])
        for name, own in (given | others).items()
    }
    frames = {k: frame.drop(columns=[*without], errors="ignore") for k, frame in frames.items()}
    slopes = slope_rows(Tables(frames, [TABLES[name] for name in frames], []))
    frames["slopes"] = pd.DataFrame(slopes)
    return Tables(frames, [TABLES[name] for name in frames], [])


def said(tables):
    variant = VariantTables(tables, "")
    answers = [text for table in tables.declared for text in table.answer(variant)]
    return " ".join([*answers, *page.findings(tables)[""]])


def balanced():
    part = {"part_of": "balanced_error", "tail": "joint"}
    absent = {"certificate": 1.0, "vacuous": True, "test_error": None, "mc_error": None, "n": 0}
    return tables_of(
        {"risk": "balanced_error", "tail": "joint", "certificate": 0.6},
        part | {"risk": str(risks.ClassError("a")), "certificate": 0.2},
        part | absent | {"risk": str(risks.ClassError(NAME))},
    )


@pytest.mark.parametrize(
    ("risk", "name"),
    [
        (risks.Error(group_cap=5), "error"),
        (risks.TopK(3, group_cap=5), "top-3 error"),
        (risks.ClassError("a (b), c=d"), "error for class a (b), c=d"),
        (risks.BalancedError().for_classes("ab"), "balanced error"),
        (risks.OneMinusPrecision(1), "1 − precision for class 1"),
        (risks.OneMinusF1("two\nlines"), "1 − F1 for class two lines"),
        (risks.Absolute(400, 500, group_cap=2), "mean absolute error"),
        (risks.Squared(0, 1), "mean squared error"),
        (risks.Brier(), "Brier score"),
        (risks.LogLoss(), "log loss"),
        (risks.Bounded(abs, -1, 1), "mean of abs"),
        ("squared(range=[0, 9], targets=[0, 3])", "mean of squared"),
    ],
)
def test_every_risk_has_a_name(risk, name):
    assert worded(pd.Series({"risk": str(risk)})).name == name


def test_a_root_is_rounded_up_and_a_complement_down():
    text = said(tables_of({"risk": SQUARED, "certificate": 16.01}))
    assert "mean squared error is at most 16.1 (so the RMSE is at most 4.01)" in text
    assert "err on" not in text
    tables = tables_of({"risk": str(risks.OneMinusF1("a")), "certificate": 0.2001})
    assert "F1 score is at least 0.799" in said(tables)
    assert r"$0.201$ & $0.799$" in latex_brief(about.brief(tables))


def test_classes_are_shown_and_are_neither_choices_nor_points_of_a_slope():
    tables = balanced()
    assert not list(about.warnings(tables))
    assert tables.quantities().query("quantity == 'code_length'")["value"].tolist() == [0.6]
    assert all(graded.rows.empty for graded in about.graded(tables))
    assert f"0.2 for class a and 1 for class {NAME} (vacuous)" in said(tables)
    assert "the test set gives no value" in said(tables)
    assert r"\textless{}b\textgreater{}\$x\_1\$" in latex_brief(about.brief(tables))
    whole, by_class = drawn(FIGURES["certificates"], tables, []).axes
    assert [text.get_text() for text in whole.texts] == ["0.6", "0.2", "0.5"]
    assert by_class.get_yticklabels()[1].get_text().endswith(NAME)


def test_groups_are_named_and_explain_a_missing_guarantee():
    bound = {"m": 100, "seed": 0, "bound": "bartlett17", "margin_rule": "median", "value": 2}
    text = said(tables_of({"risk": "error(group_cap=5)", "unit": "row"}, bounds=[bound]))
    for words in ("100 groups alone", "on a new row", "error by rows", "no guarantee"):
        assert words in text
    assert "examples" not in text


@pytest.mark.parametrize(
    ("row", "formula"),
    [
        ({"risk": "top_k(k=2)"}, "Binomial"),
        ({"risk": "brier", "tail": "stake"}, "ln(1 − cX)"),
        ({"unit": "row", "tail": "ratio", "theorem": "hold_out"}, "group_cap"),
        ({"risk": "balanced_error", "tail": "joint"}, "Σ nₖ·kl"),
        (
            {"risk": "balanced_error", "tail": "joint"}
            | {"theorem": "maurer", "predictor": "stochastic"},
            "Σ nₖ·kl",
        ),
    ],
)
def test_the_glossary_has_the_formula_that_was_used(row, formula):
    assert formula in list(about.terms(tables_of(row)))[-1].formula


def test_a_negative_loss_is_taken_apart():
    row = {"risk": "gain(range=[-9, 9])", "mc_error": -2, "certificate": 0, "tail": "stake"}
    (breakdown,) = page._breakdowns(tables_of(row))
    assert [(k["total"], k["end"]) for k in breakdown["steps"]] == [("-2", 0), ("0", 100)]


def test_a_regression_is_told_in_its_units():
    errors = {"train_error": 3e-4, "test_error": 4e-4, "risk": SQUARED}
    bound = {"m": 100, "seed": 0, "bound": "bartlett17", "margin_rule": "median"}
    curves = [{"m": 100, "seed": 0, "epoch": k, "loss": 9 / k} for k in (1, 2)]
    runs = [errors, errors | {"m": 50, "train_error": 7}]
    tables = tables_of({"risk": SQUARED}, runs=runs, bounds=[bound], curves=curves)
    assert "test mean squared error is 0.0004" in said(tables)
    assert "only for classes" in said(tables)
    assert "did not fit" not in said(tables)
    assert not brief_of(TABLES["bounds"], tables).groups
    config = {"model": {"name": "mlp", "hidden": []}, "sweep": {}, "cases": {}}
    assert "a linear model" in setup_line(config, tables)
    (axes,) = drawn(FIGURES["learning_curves"], tables, []).axes
    assert np.array_equal(axes.lines[0].get_ydata(), [9, 4.5])


def test_a_plain_table_of_an_earlier_release_reads_the_same():
    old = tables_of({}, without=("risk", "unit", "tail", "part_of", "baseline"))
    assert said(old) == said(new := tables_of({}))
    assert "certified to err on at most 0.3 of new ones" in said(old)
    assert about.brief(old) == about.brief(new)
    assert about.brief(old).groups[""] == [
        ["short code", "100", "0.100", "64", "0.300", "0.965", "0.200"]
    ]


@pytest.mark.parametrize("analysis", ["scorecard", "s_prime"])
def test_what_compares_certificates_with_the_plain_error_refuses_another_risk(analysis):
    study = tiny(risk={"name": "brier"}, analyses={"pac_bayes": {}, analysis: {}})
    with pytest.raises(GenboundsError, match=f"analyses.{analysis}.*brier"):
        plan_of(study)
