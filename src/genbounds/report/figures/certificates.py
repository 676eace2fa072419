"""Certificates beside errors, and their parts in the course of optimisation."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from genbounds.core.rounding import rounded
from genbounds.report.figures import style
from genbounds.report.figures.style import FigureData

MAX_BARS = 40
PARTS = {
    "bound_estimate": "estimate of the bound",
    "error": "stochastic training error",
    "kl": "KL divergence, nats",
}


def certificates(data: FigureData) -> Figure:
    """For each variant, size and theorem. A mean of certificates is none, so seeds give the max."""
    keys = ["variant", "m", "predictor", "theorem", "rigorous"]
    rows = data.tables.final("certificates").dropna(subset="certificate")
    rows, title = style.thinned(rows, keys, MAX_BARS)
    pooled = rows.groupby(keys, sort=False).agg({"certificate": "max", "test_error": "mean"})
    vacuous = rows.groupby(keys, sort=False)["vacuous"].any()
    figure = Figure(figsize=(8.4, 1.3 + 0.55 * max(len(pooled), 1)), layout="constrained")
    axes = figure.add_subplot()
    if pooled.empty:
        style.nothing_to_draw(axes)
        return figure
    places, labels, texts = np.arange(len(pooled)), [], []
    for key, bound in pooled["certificate"].items():
        variant, m, predictor, theorem, rigorous = key
        labels.append(f"{', '.join(filter(None, (variant, f'm = {m:,}')))}\n{predictor}, {theorem}")
        texts.append(rounded(bound, 3, up=True))
        if vacuous[key]:
            texts[-1] += ", vacuous"
        if not rigorous:
            texts[-1] += ", not rigorous"
    if not rows["rigorous"].all():
        style.remark(axes, "Bounds that are not rigorous are estimates, and no certificates.")
    if rows["seed"].nunique() > 1:
        style.remark(axes, "Of the seeds, the largest bound and the mean error are shown.")
    name = "certificate" if rows["rigorous"].all() else "bound"
    name += ", largest over seeds" if rows["seed"].nunique() > 1 else ""
    bars = axes.barh(places - 0.18, pooled["certificate"], 0.36, color=style.colour(0), label=name)
    axes.bar_label(bars, texts, padding=3, fontsize="small")
    look: dict[str, Any] = {"color": "white", "edgecolor": style.colour(1), "hatch": "////"}
    bars = axes.barh(
        places + 0.18, pooled["test_error"], 0.36, label="its predictor's test error", **look
    )
    axes.bar_label(bars, fmt=lambda error: rounded(error, 3), padding=3, fontsize="small")
    axes.set_yticks(places, labels, fontsize="small")
    axes.set(xlim=(0, 1.55 * pooled.to_numpy().max()), ylim=(len(pooled) - 0.5, -0.5))
    axes.set(xlabel="error", title=title)
    axes.grid(False, axis="y")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def posterior_curves(data: FigureData) -> Figure:
    figure, all_axes = style.panels(len(PARTS))
    curves = data.tables["posterior_curves"]
    for axes, (column, label) in zip(all_axes, PARTS.items(), strict=True):
        style.lines_by_run(axes, curves, "epoch", column)
        axes.set(xlabel="epoch", ylabel=label)
        if not curves.empty and (curves[column] > 0).all():
            style.log_values(axes)
    style.legend(all_axes[-1])
    return figure
