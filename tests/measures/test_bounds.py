import numpy as np
import pytest
from library_support import MARGINS, bound_row, measured_mlp


@pytest.mark.parametrize(
    ("bound", "arguments", "note"),
    [
        ("neyshabur19", {}, "covers one hidden layer"),
        ("vc_dimension", {}, "covers two classes"),
        ("bartlett17", {"rule": "median", "found": -MARGINS}, "not positive"),
        ("bartlett17", {"rule": "best", "found": -(MARGINS**2)}, "no training margin is positive"),
        ("bartlett17", {"target": None}, "no target margin"),
    ],
)
def test_what_is_not_covered_has_a_reason_and_no_number(bound, arguments, note):
    got = bound_row(bound, measured_mlp([4, 4])[3], **arguments)
    assert got["value"] is got["guarantee"] is None
    assert note in got["note"]


def test_the_best_margin_is_the_minimum_of_a_fine_search():
    norms = measured_mlp([4], m=900)[3]
    best = bound_row("path_norm", norms, "best")
    fine = min(
        (gamma >= MARGINS).mean() + norms.path_norm / (30 * gamma)
        for gamma in np.linspace(0.01, 9, 20000)
    )
    assert best["margin_error"] + best["value"] == pytest.approx(fine, abs=1e-4)
