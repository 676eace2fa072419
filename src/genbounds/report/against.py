"""Follow quantities along a numeric setting, such as the width, and name their turns."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from genbounds.core.errors import suggestion
from genbounds.report.briefs import even, over_seeds
from genbounds.report.declarations import Brief, Derived
from genbounds.report.tables import RUN, Tables, variant_label
from genbounds.report.wording import joined, turning

if TYPE_CHECKING:
    from pandas import DataFrame, Series

ERRORS = ("test_error", "train_error")
OF_RUNS = ("m", "parameters")
"""These can stand on the axis without being swept."""
MAX_LINES_TOLD = 3


def as_number(cell: Any) -> float:
    """Read a setting as a number. A list, such as the hidden widths, counts as its largest entry.

    >>> as_number("[16, 64]"), as_number(0.1), as_number("adam")
    (64.0, 0.1, nan)
    """
    try:
        return float(np.max(json.loads(str(cell))))
    except (ValueError, TypeError):
        return math.nan


def positions(cells: "Series[Any]") -> "Series[float] | None":
    """Place a setting's values on an axis, unless they are no numbers or two would coincide.

    Lists that agree in their largest entry, such as a sweep of depths, are placed by length.
    """
    places = cells.map(as_number)
    if places.notna().all() and places.nunique() < cells.nunique():
        places = cells.map(lambda cell: float(np.size(json.loads(str(cell)))))
    return places if places.notna().all() and places.nunique() == cells.nunique() else None


def along(tables: Tables, setting: str, quantities: Sequence[str]) -> "DataFrame":
    """List each run's values with its place ``at`` the setting, and the ``line`` that it is on."""
    runs, values = tables.converged("runs"), tables.quantities(only_sloped=False)
    # The number of parameters follows from the model's settings, so those make no lines.
    implied = ("model", "case") if setting == "parameters" else ()
    others = [k for k in ("m", *tables.sweep) if k != setting and k.split(".")[0] not in implied]
    others = [key for key in others if runs[key].nunique() > 1]
    lines = [variant_label({key: run[key] for key in others}) for run in runs.to_dict("records")]
    runs = runs.assign(setting=setting, at=positions(runs[setting]), line=lines)
    names = values["quantity"].str.removesuffix(" (measure)")
    values = values.assign(quantity=values["quantity"].where(~names.isin(quantities), names))
    values = values[values["quantity"].isin(quantities)].drop_duplicates([*RUN, "quantity"])
    rows = values.merge(runs[[*RUN, *tables.sweep, "setting", "at", "line"]], on=RUN)
    order = rows["quantity"].map(list(quantities).index)
    return rows.assign(order=order).dropna(subset="at").sort_values(["order", "at"], kind="stable")


def _usual(tables: Tables) -> list[str]:
    """Name the study's bounds and certificates."""
    names = tables.quantities()["quantity"].unique()
    is_other = ("distance_from_init", "spectral_layer", "test_error")
    return [k for k in names if not (k.startswith(is_other) or k.endswith(("_times_b", "_error")))]


def against_rows(tables: Tables, setting: str, quantities: Sequence[str] | None) -> Derived:
    names = list(dict.fromkeys([*ERRORS, *(_usual(tables) if quantities is None else quantities)]))
    found, leading = along(tables, setting, names), ["m", "seed", *tables.sweep]
    columns = [*leading, "setting", "at", "line", "quantity", "value"]
    known = tables.quantities(only_sloped=False)["quantity"].str.removesuffix(" (measure)").unique()
    missing = [
        {"setting": setting, "quantity": name, "note": suggestion(name, list(known))}
        for name in names
        if name not in set(found["quantity"])
    ]
    return Derived(leading, [*found[columns].to_dict("records"), *missing])


def valued(tables: Tables) -> "DataFrame":
    rows = tables["against"].dropna(subset="value")
    return rows.assign(line=rows["line"].astype(object).fillna(""))


def warnings(tables: Tables) -> Iterator[str]:
    for row in tables["against"].dropna(subset="note").itertuples():
        yield f"No converged run has a value of {row.quantity} along {row.setting}. {row.note}"


def _course(rows: "DataFrame", setting: str, is_plural: bool) -> str:
    from genbounds.report.slopes import common_slope, turns  # Planning is spared SciPy.

    at, values = rows["at"].to_numpy(float), rows["value"].to_numpy(float)
    x, y = (np.log(k) if (k > 0).all() else k for k in (at, values))
    places = (math.nan if k is None else at[x == k][0] for k in turns(x, y))
    if turned := turning(next(places), next(places), setting, is_plural):
        return turned
    fit, s = common_slope(x, y, np.zeros(len(x))), "" if is_plural else "s"
    if not np.ptp(y):
        return f"stay{s} at {values[0]:.3g}"
    if fit["ci_low"] is None or fit["ci_low"] <= 0 <= fit["ci_high"]:
        return f"show{s} no clear trend"
    return f"rise{s}" if fit["slope"] > 0 else f"fall{s}"


def summary(tables: Tables) -> Iterator[tuple[str, list[str]]]:
    rows = valued(tables)
    for line, own in list(rows.groupby("line", sort=False))[:MAX_LINES_TOLD]:
        setting, alike = own["setting"].iloc[0], dict[str, list["DataFrame"]]()
        for _, values in own.groupby("quantity", sort=False):
            alike.setdefault(_course(values, setting, False), []).append(values)
        sentences = []
        for same in alike.values():
            names = joined([label(values["quantity"].iloc[0]) for values in same])
            sentences.append(f"{names} {_course(same[0], setting, len(same) > 1)}.")
        opened = [f"The{k[3:]}" if k.startswith("the ") else k for k in sentences]
        yield ", ".join(filter(None, (f"Along {setting}", line))), opened


def label(quantity: str) -> str:
    known = {"test_error": "the test error", "train_error": "the training error"}
    return (known | {"s_prime_error": "the error on S′"}).get(quantity, quantity)


def brief(tables: Tables) -> Brief:
    """Give a line for each place on the axis, with the first few quantities."""
    rows = valued(tables)
    if rows.empty:
        return Brief(["Setting"], {}, "No converged run gave a value.")
    names, groups = list(rows["quantity"].unique())[:5], {}
    for line, own in rows.groupby("line", sort=False):
        means = own.pivot_table("value", "at", "quantity").reindex(columns=names)
        columns = [
            even(means.index.tolist(), exact=True),
            *(even(means[k].tolist()) for k in names),
        ]
        groups[line] = list(zip(*columns, strict=True))
    heads = [rows["setting"].iloc[0], *(label(name).removeprefix("the ") for name in names)]
    heads = [head.replace("_median", " (median)") for head in heads]  # A long head can then wrap.
    return Brief(heads, groups, "A mean of bounds is itself no bound." + over_seeds(rows))
