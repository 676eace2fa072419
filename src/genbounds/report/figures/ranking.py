"""Draw each measure's sign-errors in all environments, and name the setting where it is worst."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genbounds.report.figures import style
from genbounds.report.figures.style import FigureData
from genbounds.report.ranking import BASELINE
from genbounds.report.wording import MIN_GRADED

INCHES_A_LINE = 0.2
MAX_SETTINGS = 7  # There are only this many colours.


def ranking(data: FigureData) -> Figure:
    """Draw the ranking. If an analysis's settings are swept, only the first variant is drawn."""
    rows = data.tables["ranking"]
    rows = rows[rows["runs"] >= MIN_GRADED]
    if rows.empty:
        return style.blank(f"A ranking needs {MIN_GRADED} converged runs.")
    variant = rows["variant"].iloc[0]
    rows = rows[rows["variant"] == variant].reset_index(drop=True)
    figure = Figure(figsize=(9, 1.6 + INCHES_A_LINE * len(rows)), layout="constrained")
    figure.suptitle(variant)
    if rows["sign_error_balanced"].isna().all():
        axes = correlations = figure.subplots()
        style.remark(axes, "No environment passes the cut, so only τ is drawn.")
    else:
        correlations, axes = figure.subplots(1, 2, sharey=True, width_ratios=(1, 2.2))
        if "environments" in data.tables:
            found = data.tables["environments"]
            _environments(axes, found[found["variant"] == variant], rows["measure"])
        _summary(axes, rows)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    _with_intervals(correlations, rows, "kendall_tau", marker="o")
    correlations.set(xlim=(-1.05, 1.05), xlabel="Kendall's τ with the gap")
    correlations.axvline(0, color="0.2", linewidth=0.8)
    correlations.set_yticks(rows.index, list(rows["measure"]))
    for line in rows.index[rows["measure"] == BASELINE]:
        for shaded in figure.axes:
            shaded.axhspan(line - 0.5, line + 0.5, color="0.88", zorder=0)
    correlations.set_ylim(len(rows) - 0.5, -0.5)
    return figure


def _with_intervals(
    axes: Axes, rows: pd.DataFrame, score: str, marker: str, label: str = ""
) -> None:
    low, high = (rows[f"{score}_{end}"].astype(float) for end in ("low", "high"))
    axes.hlines(rows.index, low, high, colors="black", linewidth=1, zorder=4)
    axes.plot(rows[score], rows.index, marker, color="black", markersize=4, zorder=5, label=label)


def _environments(axes: Axes, found: pd.DataFrame, order: "pd.Series[str]") -> None:
    """Each setting has a lane within its measure's line."""
    lines = pd.Series(order.index, order)
    found = found[found["measure"].isin(order)]
    settings = found["varied_setting"].value_counts().index[:MAX_SETTINGS]
    lanes = np.linspace(-0.42, 0.42, len(settings) + 2)[1:-1]
    for index, (setting, lane) in enumerate(zip(settings, lanes, strict=True)):
        own = found[found["varied_setting"] == setting]
        label = f"along {setting} ({own['measure'].value_counts().max():,})"
        look: dict[str, Any] = style.look(index) | {"label": label, "markeredgewidth": 0}
        heights = own["measure"].map(lines) + lane
        axes.plot(own["sign_error"], heights, linestyle="", markersize=3, alpha=0.55, **look)


def _summary(axes: Axes, rows: pd.DataFrame) -> None:
    _with_intervals(axes, rows, "sign_error_balanced", "D", "mean over settings, 95% interval")
    axes.set(xlim=(-0.03, 1.03), xlabel="sign-error in each environment")
    axes.axvline(0.5, color="0.2", linewidth=0.8)
    names = axes.secondary_yaxis("right")
    names.set_yticks(rows.index, list(rows["worst_setting"].fillna("").astype(str)))
    names.tick_params(length=0)
    axes.text(1.01, 1, "worst along", transform=axes.transAxes, va="bottom", fontweight="bold")
