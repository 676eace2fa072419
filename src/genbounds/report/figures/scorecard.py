"""Draw the scorecard, with a line for each bound and a column for each question."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from genbounds.report.figures import style
from genbounds.report.figures.style import FigureData
from genbounds.report.scorecard import blocks, entry_names, listed_axes, marked
from genbounds.report.wording import MIN_GRADED

MAX_SETTINGS, MAX_LISTED = 6, 4
INCHES_A_LINE, INCHES_A_BLOCK = 0.22, 1.0
SLOPES = {"m": "slope in m", "width": "slope in width", "noise": "slope in label noise"}
BAND = "0.78"
RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _kinds() -> dict[bool, dict[str, Any]]:
    """Return the marker styles for guarantees (True) and for other values (False)."""
    hollow = {"markerfacecolor": "white", "label": "no guarantee"}
    return {True: style.look(0) | {"label": "a guarantee"}, False: style.look(1) | hollow}


def scorecard(data: FigureData) -> Figure:
    if not (settings := blocks(data.tables)):
        return style.blank()
    titles = SLOPES
    if own := list(listed_axes(data.tables))[:MAX_LISTED]:
        titles = {name: f"slope in {name}" for name in ("m", *own)}
    heights = [INCHES_A_BLOCK + INCHES_A_LINE * len(rows) for _, rows in settings[:MAX_SETTINGS]]
    varied = data.tables["scorecard"].dropna(axis="columns", how="all")
    titles = {name: title for name, title in titles.items() if f"{name}_slope" in varied}
    figure = Figure(figsize=(5.5 + 2 * len(titles), sum(heights) + 0.4), layout="constrained")
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for part, (label, rows) in zip(parts, settings, strict=False):
        part.suptitle(label, x=0.01, ha="left", fontweight="bold")
        _draw_block(all_axes := list(part.subplots(1, 2 + len(titles), sharey=True)), rows, titles)
        all_axes[0].set_yticks(rows.index, list(marked(entry_names(rows), data.tables)))
    if len(settings) > MAX_SETTINGS:
        figure.suptitle(f"The first {MAX_SETTINGS} of {len(settings)} settings")
    keys = [Line2D([], [], linestyle="", **look) for look in _kinds().values()]
    band = Patch(color=BAND, label="the trained network's test error, 95% interval")
    figure.legend(handles=[*keys, band], loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_block(all_axes: list[Axes], rows: pd.DataFrame, titles: dict[str, str]) -> None:
    size, *slopes, ranks = all_axes
    _points(size, rows[rows["median"] > 0], "median")
    size.set(xscale="log", title="median value")
    size.xaxis.set_major_locator(LogLocator(numticks=4))
    size.xaxis.set_major_formatter(FuncFormatter(_power_of_ten))
    size.xaxis.set_minor_locator(NullLocator())
    size.axvline(1, color="0.2", linewidth=0.8)
    for axes, (name, title) in zip(slopes, titles.items(), strict=True):
        axes.set_title(title)
        _slopes(axes, rows, f"{name}_slope")
    _points(ranks, rows[rows["runs"] >= MIN_GRADED], "gap_correlation")
    ranks.set(xlim=(-1.08, 1.08), title="rank corr. with gap")
    ranks.axvline(0, color="0.2", linewidth=0.8)
    size.set_ylim(len(rows) - 0.5, -0.5)


def _power_of_ten(value: float, _: int) -> str:
    exponent = round(math.log10(value))
    return f"{value:g}" if abs(exponent) < 3 else "10" + str(exponent).translate(RAISED)


def _slopes(axes: Axes, rows: pd.DataFrame, column: str) -> None:
    if rows[column].isna().all():
        axes.text(0.5, 0.5, "not varied", ha="center", va="center", transform=axes.transAxes)
        axes.set_xticks([])
        axes.grid(False)
        return
    low, high = (rows[f"test_error_{column}_{end}"].astype(float) for end in ("low", "high"))
    axes.barh(rows.index, high - low, 1, left=low, color=BAND, linewidth=0)
    axes.axvline(0, color="0.2", linewidth=0.8)
    colours = [_kinds()[kind]["color"] for kind in rows["guarantee"]]
    axes.hlines(rows.index, rows[f"{column}_low"], rows[f"{column}_high"], colors=colours)
    _points(axes, rows, column)
    axes.use_sticky_edges = False
    axes.margins(x=0.08)
    axes.xaxis.set_major_locator(MaxNLocator(3))


def _points(axes: Axes, rows: pd.DataFrame, column: str) -> None:
    for kind, look in _kinds().items():
        of_kind = rows[rows["guarantee"] == kind]
        edge = {"markeredgecolor": look["color"], "markeredgewidth": 1}
        axes.plot(of_kind[column], of_kind.index, linestyle="", zorder=4, **look | edge)
