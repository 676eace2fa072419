"""The sentences on the page."""

import numpy as np
import pandas as pd
from support import tables_in

from genbounds.report.page import findings
from genbounds.report.slopes import slope_rows

SIZES = np.array([100.0, 200, 400, 800])


def found(folder, bound_slope, s_prime_error):
    run = {"m": SIZES.astype(int), "seed": 0}
    error = 4 / SIZES**0.5
    bounds = {"bound": "mine", "margin_rule": "target", "value": SIZES**bound_slope}
    mirror = {
        "s_prime_error": s_prime_error,
        **dict.fromkeys(["certificate", "note", "surrogate_s_prime_error", "output_bias"]),
        "uniform_convergence_lower_bound": s_prime_error - error,
    }
    tables = {
        "runs": {"converged": True, "test_error": error, "distance_from_init": 1.0}
        | {"train_error": 0.0, "parameters": 10},
        "norms": {"layer": 1, "spectral": 1.0},
        "bounds": bounds | dict.fromkeys(["value_times_b", "guarantee", "note"]),
        "s_prime": mirror | {"test_error": error},
    }
    for name, columns in tables.items():
        pd.DataFrame(run | columns).to_csv(folder / f"{name}.csv", index=False)
    pd.DataFrame(slope_rows(tables_in(folder, tables))).to_csv(folder / "slopes.csv")
    return " ".join(findings(tables_in(folder, [*tables, "slopes"]))[""])


def test_findings_follow_the_numbers_either_way(tmp_path):
    published = found(tmp_path, 0.2, 1.0)
    assert "mine grows with m (slope +0.20" in published
    assert "does not explain" in published
    assert "here it fails" in published
    opposite = found(tmp_path, -0.4, 0.15)
    assert "mine falls with m (slope -0.40" in opposite
    assert "does not explain" not in opposite
    assert "shows no failure" in opposite
