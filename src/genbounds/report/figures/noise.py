"""Draw the effect of noise, on the weights after training and in the optimiser during it."""

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from genbounds.report.figures import style
from genbounds.report.figures.style import FigureData
from genbounds.report.risks import about_errors
from genbounds.report.tables import variant_label

NOISE = "train.thermal_noise"
PLAIN = FuncFormatter(lambda value, _: f"{value:g}")


def flatness(data: FigureData) -> Figure:
    figure, (axes,) = style.panels(1)
    style.lines_by_run(axes, data.tables["flatness"], "noise", "train_error")
    axes.set(xscale="log", xlabel="standard deviation of the weight noise", ylabel="training error")
    axes.xaxis.set_major_formatter(PLAIN)
    # The lines cross every corner, so the legend goes below.
    style.name_crowded_lines(figure, most=0)
    return figure


def thermal_noise(data: FigureData) -> Figure:
    figure, all_axes = style.panels(2)
    runs = data.tables.converged("runs")
    others = [key for key in data.tables.sweep if key != NOISE]
    labels = [variant_label({key: run[key] for key in others}) for run in runs.to_dict("records")]
    gap = runs["test_error"] - runs["train_error"]
    runs = runs.assign(variant=labels, gap=gap, noise=runs[NOISE].astype(float))
    columns = {"train_error": "training error", "gap": "generalisation gap"}
    for axes, (column, label) in zip(all_axes, columns.items(), strict=True):
        style.lines_by_run(axes, runs, "noise", column)
        if (positive := runs.loc[runs["noise"] > 0, "noise"]).size == len(runs) > 0:
            axes.set_xscale("log")
        elif positive.size:
            axes.set_xscale("symlog", linthresh=positive.min())
        axes.xaxis.set_major_formatter(PLAIN)
        axes.set(xlabel="thermal noise", ylabel=label)
    style.remark(all_axes[0], about_errors(data.tables))
    handles, names = all_axes[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=2, fontsize="small")
    return figure


def privacy(data: FigureData) -> Figure:
    figure, (axes,) = style.panels(1)
    rows = data.tables.final("certificates").dropna(subset=["certificate", "epsilon"])
    pooled = rows.groupby(["theorem", "epsilon"]).agg({"certificate": "max", "test_error": "mean"})
    for number, (theorem, part) in enumerate(pooled.reset_index().groupby("theorem")):
        if not number:
            axes.plot(part["epsilon"], part["test_error"], label="test error", **style.look(0))
        axes.plot(part["epsilon"], part["certificate"], label=theorem, **style.look(number + 1))
    axes.set(xscale="log", ylim=(0, 1.05), xlabel="privacy level ε", ylabel="error")
    axes.xaxis.set_major_formatter(PLAIN)
    figure.legend(loc="outside lower center", fontsize="small")
    return figure
