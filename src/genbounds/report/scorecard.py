"""Grade how well each bound follows the test error, and sum the grades up in a few sentences."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from genbounds.core.arrays import Row
from genbounds.report.about_validity import refuted
from genbounds.report.briefs import even, listed
from genbounds.report.declarations import TRAINED, Brief
from genbounds.report.ranking.scores import kendall_tau
from genbounds.report.slopes import clustered_slope, turns
from genbounds.report.tables import RUN, Tables, variant_label
from genbounds.report.wording import MIN_GRADED

WIDTHS, NOISE = ("model.hidden", "model.channels", "model.width"), "data.label_noise"
"""Slopes are taken along these swept settings."""
# These name working columns. No column of a manifest starts with a space.
ALONG, GAP = " along ", " gap"
MIN_TO_RANK = 3
ENTRY = ["bound", "guarantee", "predictor"]
TRENDS = (
    ("with_m", "falls", "Fall with m"),
    ("with_m", "rises", "Rise with m"),
    ("with_m", "turns", "Turn along m"),
    ("with_width", "turns", "Turn along the width"),
    ("with_width", "rises", "Grow with the width"),
    ("with_noise", "rises", "Rise with the label noise"),
)


def settings_of(tables: Tables) -> list[str]:
    """List the swept columns that are graded separately. The width, the label noise and a
    manifest's columns are pooled."""
    return [key for key in tables.sweep if key not in (NOISE, _width_key(tables), *tables.listed)]


def listed_axes(tables: Tables) -> dict[str, "pd.Series[float]"]:
    """Give each run a position along each numeric column of a manifest that varies. It is the
    logarithm if all values are positive."""
    axes = {}
    for key in tables.listed:
        values = pd.to_numeric(tables["runs"][key].replace({"True": "1", "False": "0"}), "coerce")
        if values.notna().all() and values.nunique() > 1:
            axes[key] = np.log(values) if (values > 0).all() else values.astype(float)
    return axes


def graded_along(tables: Tables) -> list[str]:
    numeric = listed_axes(tables)
    usual = (name for name in ("m", "width", "noise") if name not in tables.listed)
    return [*usual, *numeric]


def blocks(tables: Tables) -> list[tuple[str, pd.DataFrame]]:
    """Split the scorecard's rows by the settings that are graded separately, each with a label."""
    table = tables["scorecard"]
    swept = [{key: row[key] for key in settings_of(tables)} for row in table.to_dict("records")]
    labels = np.array(list(map(variant_label, swept)))
    return [(str(label), rows.reset_index()) for label, rows in table.groupby(labels, sort=False)]


def entry_names(rows: pd.DataFrame) -> "pd.Series[str]":
    named = rows["bound"] + " (" + rows["predictor"] + ")"
    return named.mask(rows["predictor"] == TRAINED, rows["bound"])


def marked(names: "pd.Series[str]", tables: Tables) -> "pd.Series[str]":
    return names.mask(names.isin(refuted(tables)), names + " (refuted)")


def _width_key(tables: Tables) -> str | None:
    return next((key for key in WIDTHS if key in tables.sweep), None)


def _runs(tables: Tables) -> pd.DataFrame:
    runs, width = tables.converged("runs"), _width_key(tables)
    widths = [np.ravel(json.loads(cell)) for cell in runs[width]] if width else [[1]] * len(runs)
    places = {
        "m": np.log(runs["m"].to_numpy(float)),
        "width": np.log([max(layers, default=1) for layers in widths]),
        "the layers": list(map(len, widths)),
        "noise": runs[NOISE].astype(float) if NOISE in tables.sweep else 0.0,
        **{key: runs[key] for key in tables.listed},
        **listed_axes(tables),
    }
    # Rounding makes equal gaps ties.
    gap = (runs["test_error"] - runs["train_error"]).astype(float).round(12)
    return runs.assign(**{ALONG + name: place for name, place in places.items()}, **{GAP: gap})


def graded_values(tables: Tables) -> pd.DataFrame:
    """Collect every graded bound's ``value`` on every run, with its predictor's ``own_error``."""
    columns = [*ENTRY, "value", "own_error", "bounds_error"]
    parts = [
        graded.rows.reindex(columns=[*RUN, "baseline"]).assign(
            **{column: getattr(graded, column) for column in columns}
        )
        for table in tables.declared
        if table.graded is not None
        for graded in table.graded(tables)
    ]
    if not (parts := [part for part in parts if not part.empty]):
        return pd.DataFrame(columns=[*RUN, "baseline", *columns], dtype=str)
    return pd.concat(parts).dropna(subset="value")


def _trend(name: str, rows: pd.DataFrame, column: str, along: str) -> dict[str, Any]:
    """Fit the slope of ln(column), comparing only runs whose other settings are equal."""
    rows = rows[rows[column] > 0]
    others = [key for key in rows if str(key).startswith(ALONG) and key != along]
    groups = rows.groupby(others).ngroup().to_numpy()
    x, y = rows[along].to_numpy(float), np.log(rows[column].to_numpy(float))
    fit = clustered_slope(x, y, groups, rows.groupby([along, "seed"]).ngroup().to_numpy())
    return {name: fit["slope"], f"{name}_low": fit["ci_low"], f"{name}_high": fit["ci_high"]}


def _has_turn(rows: pd.DataFrame, along: str) -> bool:
    """Look for a turn in ln(value), after removing what the other settings contribute."""
    rows = rows[rows["value"] > 0]
    others = [rows[key] for key in rows if str(key).startswith(ALONG) and key != along]
    logs = np.log(rows["value"].astype(float))
    # A group that lacks some places, as where runs failed, would bend the curve by its absence.
    is_whole = rows[along].groupby(others).transform("nunique") == rows[along].nunique()
    centred = (logs - logs.groupby(others).transform("mean"))[is_whole]
    means = centred.groupby([rows[along], rows["seed"]]).mean()
    return turns(means.index.get_level_values(0).to_numpy(float), means.to_numpy()) != (None, None)


def _direction(trend: Row) -> str | None:
    _, low, high = trend.values()
    if low is None:
        return None
    return "rises" if low > 0 else "falls" if high < 0 else "flat" if low == high else "unclear"


def _rank_correlation(first: "pd.Series[Any]", second: "pd.Series[Any]") -> float | None:
    if len(first) < MIN_TO_RANK or min(first.nunique(), second.nunique()) < 2:
        return None
    return kendall_tau(first.to_numpy(float), second.to_numpy(float))


def _grades(rows: pd.DataFrame, classes: int, axes: Sequence[str]) -> dict[str, Any]:
    clean = rows
    if NOISE in rows:
        clean = rows[rows[NOISE].astype(float) == rows[NOISE].astype(float).min()]
    grades: dict[str, Any] = {"runs": len(rows), "median": float(rows["value"].median())}
    if rows["bounds_error"].all():
        chance = rows["baseline"].astype(float).fillna(1 - 1 / classes)
        for name, limit in (("share_below_one", 1), ("share_below_chance", chance)):
            # No error is negative, so a negative value bounds none.
            grades[name] = float(rows["value"].between(0, limit, inclusive="left").mean())
    for name in axes:
        along, among = ALONG + name, rows if name == "noise" else clean
        trend = _trend(f"{name}_slope", among, "value", along)
        direction = "turns" if _has_turn(among, along) else _direction(trend)
        grades |= {f"with_{name}": direction, **trend}
        grades |= _trend(f"test_error_{name}_slope", among, "test_error", along)
    grades["gap_correlation"] = _rank_correlation(rows["value"], rows[GAP])
    grades["own_error_correlation"] = _rank_correlation(rows["value"], rows["own_error"])
    return grades


def scorecard_rows(tables: Tables, variant_classes: Iterable[tuple[Row, int]]) -> list[Row]:
    """Only runs that converged, and that gave the bound a value, count."""
    classes = {variant_label(swept): count for swept, count in variant_classes}
    runs, settings, axes = _runs(tables), settings_of(tables), graded_along(tables)
    if (values := graded_values(tables)).empty:
        return []
    values = values.merge(runs, on=RUN)
    found = []
    for key, rows in values.groupby([*settings, *ENTRY], sort=False):
        entry = dict(zip([*settings, *ENTRY], key, strict=True))
        entry["guarantee"] = bool(entry["guarantee"])
        found.append(entry | _grades(rows, classes[rows["variant"].iloc[0]], axes))
    order = list(dict.fromkeys(map(tuple, runs[settings].to_numpy())))
    return sorted(found, key=lambda row: order.index(tuple(row[key] for key in settings)))


def verdicts(tables: Tables) -> dict[str, list[str]]:
    """Give the sentences for each setting that is graded separately, by its label."""
    return {label: list(_about(rows, tables)) for label, rows in blocks(tables)}


def _about(rows: pd.DataFrame, tables: Tables) -> Iterator[str]:
    if (runs := rows["runs"].max()) < MIN_GRADED:
        yield f"The scorecard has too few runs for a verdict: {runs}, and it needs {MIN_GRADED}."
        return
    if false := [name for name in entry_names(rows) if name in refuted(tables)]:
        yield f"Refuted, and so left out: {'; '.join(false)}."
    rows = rows[(rows["runs"] >= MIN_GRADED) & ~entry_names(rows).isin(false)]
    names = entry_names(rows)

    def named(chosen: "pd.Series[bool]") -> str:
        return "; ".join(names[chosen]) or "none"

    useful = rows["guarantee"] & (rows["share_below_chance"] > 0.5)
    yield f"Guarantees that beat guessing in most runs: {named(useful)}."
    ways = (("falls", "Fall"), ("rises", "Rise"))
    own = [
        (f"with_{k}", way, f"{word} with {k}") for k in listed_axes(tables) for way, word in ways
    ]
    usual = (trend for trend in TRENDS if trend[0].removeprefix("with_") not in tables.listed)
    for column, direction, words in (*usual, *own):
        if (rows[column] == direction if direction == "turns" else rows[column].notna()).any():
            yield f"{words}: {named(rows[column] == direction)}."
    if pd.notna(best := rows["gap_correlation"].max()):
        leaders = named(rows["gap_correlation"] == best)
        yield f"The highest rank correlation with the gap, {best:+.2f}: {leaders}."


def scorecard_brief(tables: Tables) -> Brief:
    table = tables["scorecard"]
    graded = table["runs"] >= MIN_GRADED
    rows = table.assign(
        bound=marked(entry_names(table), tables) if len(table) else "",
        median=[even([value], up=True)[0] for value in table["median"]],
        gap_correlation=table["gap_correlation"].where(graded),
    )
    heads = {"bound": "Bound", "median": "Median value", "m_slope": "Slope in m"}
    heads |= {"width_slope": "Slope in width", "noise_slope": "Slope in noise"}
    heads |= {"gap_correlation": "Rank corr. with gap"}
    heads = {
        name: head for name, head in heads.items() if rows[name].notna().any() or name == "bound"
    }
    caption = "Each bound's size, its slopes, and Kendall's τ with the generalization gap."
    return listed(rows, heads, caption)._replace(left=1)
