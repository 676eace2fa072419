"""Style all figures, with colours for the colour-blind and markers and dashes for print."""

import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.style
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator
from matplotlib.transforms import ScaledTranslation

from genbounds.core.arrays import Row
from genbounds.report.tables import Tables

OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
MARKERS = "os^Dv<>Ph"
DASHES = ("-", "--", "-.", ":")
PANEL_INCHES = (3.7, 3.1)
DPI = 140
MAX_IN_LEGEND = 9
MAX_PANELS = 12
MAX_LINES = 36
NO_VALUE = "No converged run gave a value."
INCHES_A_LETTER, INCHES_A_KEY = 0.066, 0.18  # These are sizes in a legend.


@dataclass(frozen=True)
class FigureData:
    tables: Tables
    files: Sequence[tuple[Row, Path]] = ()
    """These files hold arrays and not rows. Each comes with the columns that name its run."""
    quantities: Mapping[str, str] = field(default_factory=dict)
    """This maps each quantity that the figure's declaration names to its label."""


class Panel(NamedTuple):
    variant: str
    rows: pd.DataFrame
    axes: Axes


def apply_style(own: str | None = None) -> None:
    """Apply the default style, and then ``own``, which is a Matplotlib style's name or file."""
    sns.set_theme("paper", "whitegrid", list(OKABE_ITO), "DejaVu Sans", 1.05, color_codes=False)
    # Labels hold users' text, in which a dollar sign must not start a formula.
    mpl.rcParams.update({"text.parse_math": False, "pdf.fonttype": 42, "grid.color": "0.9"})
    if own:
        matplotlib.style.use(own)


def remark(axes: Axes, sentence: str) -> None:
    """Add a sentence to the caption, so that the caption speaks only of what is drawn."""
    figure = axes.figure.figure
    if sentence not in (said := str(figure.get_label())):
        figure.set_label(f"{said} {sentence}".strip())


def colour(index: int) -> str:
    """Return this colour of the current style's cycle."""
    return to_hex(f"C{index}")


def look(index: int) -> dict[str, Any]:
    return {"color": colour(index), "marker": MARKERS[index % len(MARKERS)]}


def panels(count: int, columns: int = 3) -> tuple[Figure, list[Axes]]:
    count = max(count, 1)
    columns = min(columns, count)
    rows, scale = math.ceil(count / columns), 1.35 if count == 1 else 1.0
    size = (PANEL_INCHES[0] * columns * scale, PANEL_INCHES[1] * rows * math.sqrt(scale))
    figure = Figure(figsize=size, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def nothing_to_draw(axes: Axes, reason: str = NO_VALUE) -> None:
    axes.text(0.5, 0.5, reason, ha="center", va="center", transform=axes.transAxes)
    axes.set_axis_off()


def blank(reason: str = NO_VALUE) -> Figure:
    figure, (axes,) = panels(1)
    nothing_to_draw(axes, reason)
    return figure


def with_spread(axes: Axes, rows: pd.DataFrame, x: str, y: str, **line: Any) -> None:
    """Draw the mean over seeds, in a band from the smallest value to the largest."""
    if rows.duplicated(x).any():
        remark(axes, "Lines are means over seeds, in bands from the smallest value to the largest.")
    sns.lineplot(rows, x=x, y=y, errorbar=("pi", 100), ax=axes, legend=False, **line)


def lines_by_run(axes: Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    """Draw a line for each variant and size."""
    rows, title = thinned(rows, ["variant", "m"], MAX_LINES)
    if title:
        axes.figure.suptitle(title)
    for index, ((variant, m), line) in enumerate(rows.groupby(["variant", "m"], sort=False)):
        size = f"m = {m:,}" if rows["m"].nunique() > 1 or not variant else ""
        label = ", ".join(filter(None, (variant, size)))
        marks = {
            "markevery": math.ceil(line[x].nunique() / 10),
            "linestyle": DASHES[index % len(DASHES)],
        }
        with_spread(axes, line, x, y, label=label, **look(index), **marks)


def size_axis(axes: Axes, sizes: Sequence[int]) -> None:
    ticks = sorted(set(sizes))
    ticks = ticks[:: math.ceil(len(ticks) / 5)]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{size:,}" for size in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("training-set size m")


def numeric_axis(axes: Axes, places: Sequence[float], label: str) -> None:
    """Use a logarithmic axis where the values are positive and spread over a wide range."""
    ticks = sorted(set(places))
    if ticks[0] > 0 and ticks[-1] >= 8 * ticks[0]:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=[1] if ticks[-1] > 50 * ticks[0] else [1, 3]))
        axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.7g}"))
    axes.set_xlabel(label)


def log_values(axes: Axes) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    steps = [1.0] if high > 300 * low else [1.0, 2.0, 5.0]
    narrow = high < 8 * low
    axes.yaxis.set_major_locator(
        MaxNLocator(5, steps=[1, 2, 5, 10]) if narrow else LogLocator(subs=steps)
    )
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.7g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def legend(axes: Axes) -> None:
    """Put the legend under the panel, where it hides no data."""
    labels = axes.get_legend_handles_labels()[1]
    if 0 < len(labels) <= MAX_IN_LEGEND + 1:
        columns = int(PANEL_INCHES[0] / (0.7 + INCHES_A_LETTER * max(map(len, labels))))
        below = axes.transAxes + ScaledTranslation(0, -0.42, axes.figure.figure.dpi_scale_trans)
        place: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        axes.legend(
            loc="upper center", ncols=max(1, columns), fontsize="small", frameon=False, **place
        )


def make_room_for_legends(figure: Figure) -> None:
    legends = [found for axes in figure.axes if (found := axes.get_legend())]
    if legends and (grid := figure.axes[0].get_gridspec()):
        tallest = max(found.get_window_extent().height for found in legends) / figure.dpi
        figure.set_figheight(figure.get_figheight() + grid.nrows * tallest)


def shows_something(figure: Figure) -> bool:
    """Tell whether some panel is more than blank, flat, or two points."""
    for axes in figure.axes:
        if any(isinstance(k, QuadMesh | ContourSet) for k in axes.collections) or axes.containers:
            return True
        if any(isinstance(patch, StepPatch) for patch in axes.patches):
            return True
        lines = (k.get_xydata() for k in axes.lines if k.get_transform() is axes.transData)
        dots = (k.get_offsets() for k in axes.collections if isinstance(k, PathCollection))
        points = np.vstack([np.empty((0, 2)), *lines, *dots])
        points = np.unique(points[np.isfinite(points).all(axis=1)], axis=0)
        if len(points) > 2 and np.ptp(points, axis=0).all():
            return True
    return False


def name_crowded_lines(figure: Figure, most: int = MAX_IN_LEGEND + 1) -> None:
    """Where a panel has too many lines for its own legend, put one under the whole figure."""
    keys: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        if len(labels) > most:
            keys |= dict(zip(labels, handles, strict=True))
    if not keys or figure.legends:
        return
    width, height = figure.get_size_inches()
    column = 0.6 + INCHES_A_LETTER * max(map(len, keys))
    columns = max(1, int(width / column))
    height += 0.2 + INCHES_A_KEY * math.ceil(len(keys) / columns)
    figure.set_size_inches(max(width, column), height)
    options: dict[str, Any] = {"loc": "outside lower center", "ncols": columns, "fontsize": "small"}
    figure.legend(keys.values(), keys, **options)


def thinned(rows: pd.DataFrame, keys: list[str], most: int) -> tuple[pd.DataFrame, str]:
    """Keep at most ``most`` groups, preferring the largest size, and give a title that says so."""
    title = []
    if rows.groupby(keys).ngroups > most and rows["m"].nunique() > 1:
        rows = rows[rows["m"] == rows["m"].max()]
        title.append(f"At m = {rows['m'].max():,} only.")
    groups = rows.groupby(keys, sort=False)
    if groups.ngroups > most:
        title.append(f"The first {most} of {groups.ngroups}.")
    return rows[groups.ngroup() < most], " ".join(title)


def variant_panels(
    data: FigureData, table: pd.DataFrame, only_filled: bool = False
) -> tuple[Figure, list[Panel]]:
    """Make a panel for each of the first variants. Empty ones say so, and are not returned."""
    every = list(table["variant"].unique()) if only_filled and len(table) else data.tables.variants
    variants = every[:MAX_PANELS]
    figure, all_axes = panels(len(variants))
    filled = []
    for variant, axes in zip(variants, all_axes, strict=True):
        if (rows := table[table["variant"] == variant]).empty:
            nothing_to_draw(axes)
        else:
            filled.append(Panel(variant, rows, axes))
        axes.set_title(re.sub(r", (?=[\w.]+=)", "\n", variant) if len(variant) > 40 else variant)
    if len(every) > MAX_PANELS:
        figure.suptitle(f"The first {MAX_PANELS} of {len(every)} variants")
    return figure, filled


def rendered(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    metadata = {"CreationDate": None} if kind == "pdf" else None
    figure.savefig(content, format=kind, dpi=DPI, metadata=metadata)
    figure.set_layout_engine("none")  # The layout is slow to find, so the next format reuses it.
    return content.getvalue()
