import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ROOT

from genbounds import to_latex
from genbounds.report.catalogue import FIGURES
from genbounds.report.findings import findings
from genbounds.core.rounding import shown
from genbounds.report.slopes import power_law, slope_rows
from genbounds.report.tables import Tables, cell_text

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


def found(folder, bound_slope, s_prime_error):
    run = {"m": SIZES.astype(int), "seed": 0}
    error = 4 / SIZES**0.5
    bounds = {"bound": "mine", "margin_rule": "target", "value": SIZES**bound_slope}
    mirror = {
        "s_prime_error": s_prime_error,
        "certificate": None,
        "uniform_convergence_lower_bound": s_prime_error - error,
    }
    tables = {
        "runs": {"converged": True, "test_error": error, "distance_from_init": 1.0},
        "norms": {"layer": 1, "spectral": 1.0},
        "bounds": bounds | dict.fromkeys(["value_times_b", "guarantee", "note"]),
        "s_prime": mirror | {"test_error": error},
    }
    for name, columns in tables.items():
        pd.DataFrame(run | columns).to_csv(folder / f"{name}.csv", index=False)
    pd.DataFrame(slope_rows(Tables(folder, list(tables), []))).to_csv(folder / "slopes.csv")
    return " ".join(findings(Tables(folder, [*tables, "slopes"], []))[""])


def test_findings_follow_the_numbers_either_way(tmp_path):
    published = found(tmp_path, 0.2, 1.0)
    assert "mine grows with m (slope +0.20" in published
    assert "does not explain" in published
    assert "here it fails" in published
    opposite = found(tmp_path, -0.4, 0.15)
    assert "mine falls with m (slope -0.40" in opposite
    assert "does not explain" not in opposite
    assert "shows no failure" in opposite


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


def test_every_figure_has_a_caption():
    assert set(FIGURES) <= {path.stem for path in (ROOT / "workflow/report").glob("*.rst")}
