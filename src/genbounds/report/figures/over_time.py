"""Draw errors, certificates, bounds and measures against the epoch, in a small panel each."""

import math
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from genbounds.measures.bounds import bound_quantity
from genbounds.report.about_certificates import kinds
from genbounds.report.figures import style
from genbounds.report.figures.style import FigureData
from genbounds.report.tables import Tables

COLUMNS, PANEL_INCHES = 5, (2.3, 1.6)
MAX_LINES, MAX_PANELS = 7, 60
LINE = ["variant", "m"]


def _quantities(tables: Tables) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """Yield each panel's title, its rows with a ``value``, and how its seeds are aggregated."""
    runs = tables["runs_over_time"]
    yield "test error", runs.assign(value=runs["test_error"]), "mean"
    yield "generalization gap", runs.assign(value=runs["test_error"] - runs["train_error"]), "mean"
    if "certificates_over_time" in tables and len(rows := tables["certificates_over_time"]):
        for kind, own in rows.groupby(kinds(rows), sort=False):
            yield f"certificate: {kind}", own.assign(value=own["certificate"]), "max"
    if "bounds_over_time" in tables:
        for names, own in tables["bounds_over_time"].groupby(["bound", "margin_rule"], sort=False):
            yield f"bound: {bound_quantity(*names)}", own, "mean"
    if "measures" in tables:
        for name, own in tables["measures"].groupby("measure", sort=False):
            yield name, own, "mean"


def over_time(data: FigureData) -> Figure:
    runs, title = style.thinned(data.tables["runs_over_time"], LINE, MAX_LINES)
    lines = list(runs[LINE].drop_duplicates().itertuples(index=False, name=None))
    panels = [k for k in _quantities(data.tables) if k[1]["value"].notna().any()][:MAX_PANELS]
    if not panels:
        figure, (axes,) = style.panels(1)
        style.nothing_to_draw(axes)
        return figure
    columns = min(COLUMNS, len(panels))
    count = math.ceil(len(panels) / columns)
    size = (max(6, PANEL_INCHES[0] * columns), PANEL_INCHES[1] * count + 1.2)
    figure = Figure(figsize=size, layout="constrained")
    for number, (name, rows, summary) in enumerate(panels):
        axes = figure.add_subplot(count, columns, number + 1)
        for line, own in rows.dropna(subset="value").groupby(LINE):
            if line in lines:
                values = own.astype({"value": float}).groupby("epoch")["value"].agg(summary)
                axes.plot(values.index, values, markersize=3, **style.look(lines.index(line)))
        axes.set_title(name, fontsize="small")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_formatter("{x:.4g}")
        axes.tick_params(labelsize="x-small")
        if number + columns >= len(panels):
            axes.set_xlabel("epoch")
    keys = [
        Line2D([], [], label=", ".join(filter(None, (variant, f"m = {m:,}"))), **style.look(index))
        for index, (variant, m) in enumerate(lines)
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(title)
    return figure
