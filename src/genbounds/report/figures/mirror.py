"""Draw the error on S′, and the shape of the decision boundary that causes it."""

from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch

from genbounds.measures.s_prime import Plane
from genbounds.report.figures import style
from genbounds.report.figures.style import FigureData
from genbounds.report.tables import variant_label
from genbounds.store.hdf5 import Stored

REGIONS = ("#9CC3E0", "#FDF0DD")  # They differ in lightness, so they print in grey.
CLASSES = ("inner", "outer")
ERRORS = {"s_prime_error": "error on S′", "test_error": "test error"}


def _both_networks(other: str) -> dict[str, tuple[str, dict[str, Any]]]:
    on_test = {"linestyle": "--", "marker": "^"}
    return {
        "s_prime_error": ("trained, S′", style.look(1)),
        "test_error": ("trained, test", style.look(1) | on_test | {"marker": "v"}),
        f"{other}_s_prime_error": (f"{other}, S′", style.look(0)),
        f"{other}_test_error": (f"{other}, test", style.look(0) | on_test),
    }


def s_prime(data: FigureData) -> Figure:
    figure, panels = style.variant_panels(data, data.tables.converged("s_prime"))
    for variant, rows, axes in panels:
        for index, (column, label) in zip((1, 0), ERRORS.items(), strict=True):
            style.with_spread(axes, rows, "m", column, label=label, **style.look(index))
        if "published" in data.tables:
            points = data.tables["published"]
            points = points[(points["variant"] == variant) & points["quantity"].isin(ERRORS)]
            axes.plot(points["m"], points["published"], "kx", label="published", zorder=5)
        style.size_axis(axes, list(rows["m"]))
        axes.set(ylim=(-0.04, 1.04), ylabel="error")
        style.legend(axes)
    return figure


def stochastic_s_prime(data: FigureData) -> Figure:
    certificate = ("certificate", {"color": "0.2", "linestyle": ":", "marker": "D"})
    return _beside(data, _both_networks("stochastic") | {"certificate": certificate})


def surrogate(data: FigureData) -> Figure:
    return _beside(data, _both_networks("surrogate"))


def _beside(data: FigureData, lines: dict[str, tuple[str, dict[str, Any]]]) -> Figure:
    rows = data.tables.converged("s_prime").dropna(subset=list(lines))
    figure, panels = style.variant_panels(data, rows, only_filled=True)
    for _, rows, axes in panels:
        for column, (label, line) in lines.items():
            style.with_spread(axes, rows, "m", column, label=label, **line)
        style.size_axis(axes, list(rows["m"]))
        axes.set(ylim=(-0.04, 1.04), ylabel="error")
    if panels:
        handles, _ = panels[0].axes.get_legend_handles_labels()
        columns = 2 if len(figure.axes) < 3 else len(handles)
        figure.legend(handles=handles, loc="outside lower center", ncols=columns, fontsize="small")
    return figure


def s_prime_map(data: FigureData) -> Figure:
    """The first swept setting runs down; the second, or else m, runs across."""
    figure, all_axes = style.panels(2)
    rows, (down, *others) = data.tables.converged("s_prime"), data.tables.sweep
    if others and not rows.empty:
        rows = rows[rows["m"] == rows["m"].max()]
        figure.suptitle(f"m = {rows['m'].max():,}")
    for axes, (column, label) in zip(all_axes, ERRORS.items(), strict=True):
        if rows.empty:
            style.nothing_to_draw(axes, "No run converged.")
            continue
        grid = rows.pivot_table(column, down, others or "m", sort=False)
        annotated = grid.size <= 64
        sns.heatmap(grid, vmin=0, vmax=1, cmap="cividis", annot=annotated, fmt=".2f", ax=axes)
        axes.set_title(label)
        axes.grid(False)
        axes.tick_params(axis="y", rotation=0)
    return figure


def slices(data: FigureData) -> Figure:
    columns, path = next(file for file in data.files if file[1].parent.name == "slices")
    found = Stored(path)
    figure = Figure(figsize=(8.4, 6.4), layout="constrained")
    figure.suptitle(variant_label(columns))
    for split, row in zip(("train", "test"), figure.subplots(2, 3), strict=True):
        for number, axes in enumerate(row):
            if (name := f"{split}{number}") in found:
                _draw_slice(axes, found, Plane(**found.group(name)))
                axes.set_title(f"through two {'training' if split == 'train' else 'test'} points")
            else:
                style.nothing_to_draw(axes, "No slice.")
    keys = [
        Patch(facecolor=colour, edgecolor="0.4", label=f"predicted {name}")
        for colour, name in zip(REGIONS, CLASSES, strict=True)
    ]
    points = [
        Line2D([], [], linestyle="", label=f"{name} point", **style.look(index))
        for index, name in enumerate(CLASSES)
    ]
    spheres = Line2D([], [], color="0.3", linestyle="--", linewidth=0.8, label="the spheres")
    figure.legend(handles=[*keys, *points, spheres], loc="outside lower center", ncols=5)
    return figure


def _draw_slice(axes: Axes, found: Stored, plane: Plane) -> None:
    axis, margin = found.array("axis"), np.nan_to_num(plane.margin)
    limit = np.abs(margin).max() + 1
    axes.contourf(axis, axis, margin, [-limit, 0, limit], colors=REGIONS)
    if margin.min() < 0 < margin.max():
        axes.contour(axis, axis, margin, [0], colors="black", linewidths=1)
    for radius in found.array("radii"):
        axes.add_patch(Circle((0, 0), radius, fill=False, color="0.3", ls="--", lw=0.8))
    for point, label in zip(plane.points, plane.labels, strict=True):
        axes.plot(*point, markersize=7, markeredgecolor="black", **style.look(label))
    axes.set(aspect="equal", xticks=[], yticks=[])
