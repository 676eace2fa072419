"""Draw quantities against m, with their fitted slopes, or against another numeric setting."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genbounds.measures.bounds import bound_quantity
from genbounds.report.against import ERRORS, along, positions, valued
from genbounds.report.against import label as label_of
from genbounds.report.figures import style
from genbounds.report.figures.style import MAX_LINES, FigureData
from genbounds.report.risks import about_errors, error_name
from genbounds.report.tables import Tables
from genbounds.report.wording import MIN_SIZES, turns


def against_size(data: FigureData) -> Figure:
    return _panels(data.tables, data.quantities)


def against(data: FigureData) -> Figure:
    rows = valued(data.tables)
    others = [name for name in rows["quantity"].unique() if name not in ERRORS]
    names = ["test_error", *others[: style.MAX_PANELS - 1]]
    figure, all_axes = style.panels(len(names), 2 if len(names) == 4 else 3)
    for axes, name in zip(all_axes, names, strict=True):
        _by_setting(axes, rows, name, label_of(name).removeprefix("the "))
    style.remark(all_axes[0], about_errors(data.tables))
    return figure


def _by_setting(axes: Axes, rows: pd.DataFrame, quantity: str, label: str) -> None:
    """Draw one quantity on a numeric axis. The test error comes with the training error."""
    shown = rows[rows["quantity"].isin(ERRORS if quantity == "test_error" else [quantity])]
    if shown.empty:
        style.nothing_to_draw(axes)
        return
    lines = list(rows["line"].unique()[:MAX_LINES])
    for (name, line), own in shown[shown["line"].isin(lines)].groupby(["quantity", "line"]):
        look, split = style.look(lines.index(line)), ""
        if quantity == "test_error":
            split = "test" if name == quantity else "training"
            look |= {} if name == quantity else {"linestyle": "--", "markerfacecolor": "white"}
        named = ", ".join(filter(None, (line, split)))
        style.with_spread(
            axes, own, "at", "value", label=named, markeredgecolor=look["color"], **look
        )
    style.numeric_axis(axes, list(shown["at"]), shown["setting"].iloc[0])
    if (shown["value"] > 0).all() and not quantity.endswith("_error"):
        style.log_values(axes)
    axes.set_ylabel(label.removeprefix("test ") if quantity == "test_error" else label)
    style.legend(axes)


def _numeric_setting(tables: Tables) -> str | None:
    runs = tables["runs"]
    varied = (key for key in tables.sweep if runs[key].nunique() >= MIN_SIZES)
    return next((key for key in varied if positions(runs[key]) is not None), None)


def norms(data: FigureData) -> Figure:
    layers = sorted(set(data.tables["norms"]["layer"]))[: style.MAX_PANELS - 1]
    spectral = {f"spectral_layer{k}": f"spectral norm of layer {k}" for k in layers}
    return _panels(data.tables, {"distance_from_init": "distance from initialisation"} | spectral)


def _bounds_at(rules: list[str], data: FigureData) -> Figure:
    tables = data.tables
    rows = tables["bounds"][tables["bounds"]["margin_rule"].isin(rules)].dropna(subset="value")
    pairs = zip(rows["bound"], rows["margin_rule"], strict=True)
    labels = {bound_quantity(bound, rule): bound for bound, rule in pairs}
    has_error = labels and tables["runs"]["test_error"].notna().any()
    return _panels(tables, ({"test_error": "test error"} if has_error else {}) | labels)


bounds = partial(_bounds_at, ["target", "none"])
bounds_median = partial(_bounds_at, ["median"])
bounds_best = partial(_bounds_at, ["best"])


def _panels(tables: Tables, labels: Mapping[str, str]) -> Figure:
    """Draw a panel for each quantity, with a line for each variant."""
    figure, all_axes = style.panels(len(labels), 2 if len(labels) == 4 else 3)
    if "test_error" in labels:
        labels = {**labels, "test_error": f"test {error_name(tables)}"}
        style.remark(all_axes[0], about_errors(tables))
    values = tables.quantities()
    values = values[values["variant"].isin(tables.variants[:MAX_LINES])]
    if len(tables.variants) > MAX_LINES:
        figure.suptitle(f"The first {MAX_LINES} of {len(tables.variants)} variants")
    if not labels:
        style.nothing_to_draw(all_axes[0], "No value; the table's notes say why.")
    for axes, (quantity, label) in zip(all_axes, labels.items(), strict=False):
        rows = values[values["quantity"] == quantity]
        if rows.empty:
            style.nothing_to_draw(axes, f"No converged run gave a\n{label}.")
        elif rows["m"].nunique() == 1 and (setting := _numeric_setting(tables)):
            _by_setting(
                axes, along(tables, setting, [*dict.fromkeys([*ERRORS, quantity])]), quantity, label
            )
        elif rows["m"].nunique() == 1 and tables.sweep:
            _by_variant(axes, rows, label, list(tables.variants[:MAX_LINES]))
        elif rows["m"].nunique() == 1 and "published" not in tables:
            seeds = [f"seed {seed}" for seed in values["seed"].unique()]
            _by_variant(axes, rows.assign(variant="seed " + rows["seed"].astype(str)), label, seeds)
        else:
            _by_size(axes, tables, rows, quantity)
            axes.set_ylabel(label)
    return figure


def _by_variant(axes: Axes, rows: pd.DataFrame, label: str, order: list[str]) -> None:
    """With one size there is no slope to show, so the sweep or the seed takes the axis."""
    sns.stripplot(
        rows, x="value", y="variant", order=order, color=style.colour(0), jitter=False, ax=axes
    )
    axes.set(xlabel=f"{label}\nat m = {rows['m'].iloc[0]:,}", ylabel="")
    style.remark(axes, "Each point is one run.")
    place = axes.get_subplotspec()
    axes.tick_params(axis="y", labelsize="x-small", labelleft=bool(place and place.is_first_col()))
    axes.locator_params(axis="x", nbins=4)


def _by_size(axes: Axes, tables: Tables, rows: pd.DataFrame, quantity: str) -> None:
    fits = tables["slopes"][tables["slopes"]["quantity"] == quantity].set_index("variant")
    is_logarithmic = (rows["value"] > 0).all()  # An error of zero has no place on a log axis.
    for variant, line in rows.groupby("variant", sort=False):
        look, fit = style.look(tables.variants.index(variant)), fits.loc[variant]
        is_trend = line["m"].nunique() >= MIN_SIZES
        slope = f"slope {fit.slope:+.2f}" if is_trend and pd.notna(fit.slope) else ""
        if turns(fit):
            places = {"peak": fit.turns_at, "dip": fit.dips_at}
            slope = ", ".join(f"{k} at {m:,.0f}" for k, m in places.items() if pd.notna(m))
        label = ": ".join(filter(None, (variant, slope)))
        # So many variants share one legend, which cannot show each panel's slopes.
        label = variant if len(tables.variants) > style.MAX_IN_LEGEND else label
        if is_trend:
            style.with_spread(axes, line, "m", "value", label=label, **look)
        else:
            axes.plot(line["m"], line["value"], linestyle="", label=label, **look)
            style.remark(axes, "Each point is one run; the sizes are too few for a trend.")
        if slope and not turns(fit) and is_logarithmic:  # Only there is a power law a line.
            style.remark(axes, "Dotted lines are fitted power laws.")
            ends = np.array([line["m"].min(), line["m"].max()], float)
            axes.plot(ends, np.exp(fit.intercept) * ends**fit.slope, ":", color=look["color"])
    if "published" in tables:
        points = tables["published"][tables["published"]["quantity"] == quantity]
        if not points.empty:
            axes.plot(points["m"], points["published"], "kx", label="published", zorder=5)
            style.remark(axes, "Crosses are the published figures.")
    style.size_axis(axes, list(rows["m"]))
    if is_logarithmic:
        style.log_values(axes)
    style.legend(axes)
