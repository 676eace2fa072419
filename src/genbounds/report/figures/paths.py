"""Draw errors and bounds along a path: through training, or between two solutions."""

import math
from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from genbounds.measures.bounds import bound_quantity
from genbounds.report.about_certificates import kinds
from genbounds.report.figures import style
from genbounds.report.figures.style import FigureData
from genbounds.report.risks import UNIGRAM, about_errors, about_what, error_name, other_risk, wholes
from genbounds.report.tables import Tables

ERRORS = {"train_error": "training error", "test_error": "test error"}
COLUMNS, PANEL_INCHES = 5, (2.3, 1.6)
MAX_LINES, MAX_PANELS = 7, 60
LINE = ["variant", "m"]


def learning_curves(data: FigureData) -> Figure:
    curves = data.tables["curves"]
    curves = curves[curves["seed"] == curves["seed"].min()]
    column, label = "margin_error", "training margin error"
    # Real targets have no margins.
    if is_regression := len(curves) and curves[column].isna().all():
        column, label = "loss", "training loss"
    figure = lines_by_size(data, curves, "epoch", column, "epoch", label)
    if is_regression:
        risk = other_risk(data.tables["runs"])
        is_language = risk and risk.constant == UNIGRAM
        units = "in bits per token" if is_language else "in the target's units, or their square"
        style.remark(figure.axes[0], f"The loss is {units}.")
    for axes in figure.axes:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def interpolation(data: FigureData) -> Figure:
    along = "position on the line from one solution to the other"
    line = data.tables.converged("interpolation")
    return lines_by_size(data, line, "t", "test_error", along, "test error")


def lines_by_size(
    data: FigureData, table: pd.DataFrame, x: str, y: str, x_label: str, y_label: str
) -> Figure:
    """Draw a panel for each variant, with a line for each size. Larger sizes are darker."""
    figure, panels = style.variant_panels(data, table)
    sizes = sorted(set(table["m"]))
    colours = sns.color_palette("viridis_r", len(sizes) + 1)[1:]
    for _, rows, axes in panels:
        for m, line in rows.groupby("m"):
            index = sizes.index(m)
            look = {"color": colours[index], "linestyle": style.DASHES[index % len(style.DASHES)]}
            marker = "." if line[x].nunique() <= 25 else None
            style.with_spread(axes, line, x, y, label=f"m = {m:,}", marker=marker, **look)
        axes.set(xlabel=x_label, ylabel=y_label)
        style.legend(axes)
    return figure


def trajectory(data: FigureData) -> Figure:
    """Draw the errors and any private-prior bounds during training, at the largest size."""
    table, largest = data.tables["trajectory"], data.tables["runs"]["m"].max()
    figure, panels = style.variant_panels(data, table[table["m"] == largest])
    for variant, rows, axes in panels:
        for index, (column, label) in enumerate(ERRORS.items()):
            style.with_spread(axes, rows, "passes", column, label=label, **style.look(index))
        if "certificates" in data.tables:
            bounds = data.tables["certificates"].dropna(subset=["passes", "certificate"])
            bounds = bounds[(bounds["variant"] == variant) & (bounds["m"] == largest)]
            for index, (theorem, line) in enumerate(bounds.groupby("theorem"), start=2):
                look = style.look(index) | {"linestyle": "--"}
                style.with_spread(axes, line, "passes", "certificate", label=theorem, **look)
            if not bounds.empty:
                look = style.look(4) | {"linestyle": ":", "label": "Gibbs test error"}
                style.with_spread(axes, bounds, "passes", "test_error", **look)
        style.remark(axes, about_errors(data.tables))
        axes.set(xlabel="passes over the data", ylabel=error_name(data.tables))
        axes.set_ylim(min(0, rows[list(ERRORS)].min(axis=None)), 1.08 * axes.get_ylim()[1])
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        style.legend(axes)
    return figure


def _quantities(tables: Tables) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """Yield each panel's title, its rows with a ``value``, and how its seeds are aggregated."""
    runs = tables["runs_over_time"]
    yield "test error", runs.assign(value=runs["test_error"]), "mean"
    yield "generalization gap", runs.assign(value=runs["test_error"] - runs["train_error"]), "mean"
    if "certificates_over_time" in tables and len(rows := wholes(tables["certificates_over_time"])):
        for kind, own in rows.assign(kind=kinds(rows)).groupby("kind", sort=False):
            yield f"certificate: {kind}", own.assign(value=own["certificate"]), "max"
    if "bounds_over_time" in tables:
        for names, own in tables["bounds_over_time"].groupby(["bound", "margin_rule"], sort=False):
            yield f"bound: {bound_quantity(*names)}", own, "mean"
    if "measures" in tables:
        for name, own in tables["measures"].groupby("measure", sort=False):
            yield name, own, "mean"


def over_time(data: FigureData) -> Figure:
    """Draw errors, certificates, bounds and measures against the epoch, in a small panel each."""
    runs, title = style.thinned(data.tables["runs_over_time"], LINE, MAX_LINES)
    lines = list(runs[LINE].drop_duplicates().itertuples(index=False, name=None))
    panels = [k for k in _quantities(data.tables) if k[1]["value"].notna().any()][:MAX_PANELS]
    if not panels:
        return style.blank()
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
    style.remark(axes, about_errors(data.tables))
    if "certificates_over_time" in data.tables:
        style.remark(axes, about_what(data.tables["certificates_over_time"], with_baseline=False))
    return figure
