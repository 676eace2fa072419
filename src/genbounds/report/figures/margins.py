"""Draw the margins on training data beside those on test data."""

from matplotlib.figure import Figure

from genbounds.report.figures import style
from genbounds.report.figures.style import FigureData

SPLITS = {"train": "training", "test": "test"}


def pseudo_overfitting(data: FigureData) -> Figure:
    figure, panels = style.variant_panels(data, data.tables.converged("runs"))
    for _, rows, axes in panels:
        for index, (split, label) in enumerate(SPLITS.items()):
            style.with_spread(
                axes, rows, "m", f"mean_{split}_margin", label=label, **style.look(index)
            )
        style.size_axis(axes, list(rows["m"]))
        axes.set_ylabel("mean margin")
        style.legend(axes)
    return figure


def margin_histograms(data: FigureData) -> Figure:
    """Draw the first seed at each size or, with a sweep, each variant at the largest size."""
    table = data.tables["margin_histograms"]
    table = table[table["seed"] == table["seed"].min()]
    table = table[table["m"] == table["m"].max()] if data.tables.sweep else table
    runs = list(table.groupby(["variant", "m"], sort=False))[: style.MAX_PANELS]
    figure, all_axes = style.panels(len(runs))
    if not runs:
        style.nothing_to_draw(all_axes[0])
    for axes, ((variant, m), rows) in zip(all_axes, runs, strict=False):
        for index, (split, label) in enumerate(SPLITS.items()):
            bins = rows[rows["split"] == split]
            edges, colour = [*bins["low"], bins["high"].iloc[-1]], style.colour(index)
            filled = split == "train"
            axes.stairs(
                bins["share"], edges, label=label, color=colour, fill=filled, alpha=0.7, lw=1.4
            )
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set(title=f"m = {m:,}\n{variant}".strip(), xlabel="margin", ylabel="share of examples")
        style.legend(axes)
    return figure
