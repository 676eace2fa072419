"""Writing a study's tables: their cells, and the columns that are declared."""

import numpy as np
import pandas as pd
import pytest

from genbounds import to_latex
from genbounds.core.errors import GenboundsError
from genbounds.core.rounding import shown
from genbounds.report.declarations import Derived, StudyFacts, Table
from genbounds.report.tables import Tables, cell_text, csv_text
from genbounds.report.writing import write_tables

RUNS = Table("runs", ("early", "late"), position=0)


@pytest.mark.parametrize(
    ("value", "text"),
    [("=A1", "'=A1"), ("@x", "'@x"), ("-2+3", "'-2+3"), (-2.5, "-2.5"), (float("nan"), "")],
)
def test_cells_hold_no_formula_and_no_nan(value, text):
    assert cell_text(value) == text


def test_a_printed_certificate_is_never_smaller():
    for value in np.random.default_rng(0).lognormal(0, 8, 2000).tolist():
        assert value <= float(shown("certificate", value)) < value * 1.002
    assert shown("test_error", 0.123441) == "0.1234"


def test_latex_escapes_text_and_rounds_certificates_up():
    table = pd.DataFrame({"a_b": ["50% & \\x"], "certificate": [0.123441], "kl": [np.nan]})
    lines = to_latex(table).splitlines()
    assert lines[0] == r"\begin{tabular}{lrr}"
    assert lines[2] == r"a\_b & certificate & kl \\"
    assert lines[4] == r"50\% \& \textbackslash{}x & 0.1235 &  \\"


def write(folder, *results, declared=(RUNS,)):
    runs = [({"m": 8, "seed": seed}, rows) for seed, rows in enumerate(results)]
    write_tables(folder, declared, runs, [], StudyFacts([], []))


def test_a_declared_column_that_the_first_row_lacks_is_kept(tmp_path):
    write(tmp_path, {"runs": [{"early": 1}]}, {"runs": [{"late": 3, "early": 2}]})
    assert (tmp_path / "runs.csv").read_text() == "m,seed,early,late\n8,0,1,\n8,1,2,3\n"
    assert r"$8$ & $1.50$ & $3$ \\" in (tmp_path / "runs.tex").read_text()


def test_a_column_that_nobody_declared_is_an_error(tmp_path):
    with pytest.raises(GenboundsError, match=r"runs\.csv got the column 'stray'"):
        write(tmp_path, {"runs": [{"early": 1}]}, {"runs": [{"early": 2, "stray": 3}]})
    assert not list(tmp_path.iterdir())


def test_a_derived_table_must_declare_its_columns_too(tmp_path):
    sums = Table("sums", ("total",), position=1, derive=lambda *_: Derived([], [{"stray": 1}]))
    with pytest.raises(GenboundsError, match=r"sums\.csv got the column 'stray'"):
        write(tmp_path, {"runs": [{"early": 1}]}, declared=(RUNS, sums))


def test_a_table_that_nobody_declared_is_an_error(tmp_path):
    with pytest.raises(GenboundsError, match=r"stray\.csv, which nothing declares"):
        write(tmp_path, {"stray": [{"early": 1}]})


@pytest.mark.parametrize("name", ["=A1", "'=A1", "-x", "'plain"])
def test_a_name_that_is_escaped_in_a_file_is_shown_as_typed(tmp_path, name):
    (tmp_path / "runs.csv").write_text(csv_text(["case", "early"], [{"case": name, "early": 1}]))
    frame = Tables(tmp_path, [RUNS], ["case"])["runs"]
    assert frame["case"][0] == frame["variant"][0] == name
