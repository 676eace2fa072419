"""What figures show when a study has more than fits."""

from itertools import product

import pandas as pd
from support import tables_in

from genbounds.report.figures import certificates, style


def drawn(folder, figure, cases):
    runs = pd.DataFrame(product(range(cases), [10, 20], [0, 1]), columns=["case", "m", "seed"])
    claim = {"predictor": "stochastic", "theorem": "maurer", "rigorous": True, "vacuous": False}
    bounds = {"certificate": 0.2001 + runs["seed"] / 10, "test_error": 0.1, "passes": None}
    frames = {
        "runs": runs,
        "certificates": runs.assign(**claim, **bounds),
        "posterior_curves": runs.assign(epoch=1, error=0.1, kl=5.0, bound_estimate=0.3),
    }
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return figure(style.FigureData(tables_in(folder, frames, ["case"]), []))


def test_seeds_are_pooled_by_their_largest_certificate(tmp_path):
    (axes,) = drawn(tmp_path, certificates.certificates, 1).axes
    assert [text.get_text() for text in axes.texts] == ["0.301", "0.301", "0.1", "0.1"]
    assert axes.get_title() == ""


def test_a_figure_says_what_it_leaves_out(tmp_path):
    (axes,) = drawn(tmp_path, certificates.certificates, 45).axes
    assert axes.get_title() == "At m = 20 only. The first 40 of 45."
    assert len(axes.get_yticks()) == 40


def test_crowded_lines_are_still_named(tmp_path):
    figure = drawn(tmp_path, certificates.posterior_curves, 6)
    style.name_crowded_lines(figure)
    (legend,) = figure.legends
    expected = [f"{case}, m = {m}" for case in range(6) for m in (10, 20)]
    assert [text.get_text() for text in legend.get_texts()] == expected
