"""Draw errors along a path: through training, or along the line between two solutions."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from genbounds.report.figures import style
from genbounds.report.figures.style import FigureData

ERRORS = {"train_error": "training error", "test_error": "test error"}


def learning_curves(data: FigureData) -> Figure:
    curves = data.tables["curves"]
    curves = curves[curves["seed"] == curves["seed"].min()]
    figure = lines_by_size(data, curves, "epoch", "margin_error", "epoch", "training margin error")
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
        axes.set(xlabel="passes over the data", ylabel="error", ylim=(0, 1.08 * axes.get_ylim()[1]))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        style.legend(axes)
    return figure
