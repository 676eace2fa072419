"""Make short tables of means over seeds, with readable headings and aligned digits."""

import math
from collections.abc import Collection, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Decimal
from typing import TYPE_CHECKING, Any

from genbounds.core.rounding import UPPER_BOUNDS
from genbounds.report.declarations import Brief, Table
from genbounds.report.risks import about_errors
from genbounds.report.tables import Tables

if TYPE_CHECKING:
    from pandas import DataFrame


MAX_VALUES, MAX_SIZES = 4, 5
KEYS = {"m": "m", "layer": "Layer", "noise": "Noise", "passes": "Passes", "quantity": "Quantity"}


def fixed(value: float, decimals: int, up: bool = False) -> str:
    """Format with this many decimals, keeping trailing zeros.

    >>> fixed(0.14901, 3), fixed(0.14901, 3, up=True), fixed(2764.4, 0)
    ('0.149', '0.150', '2,764')
    """
    mode = ROUND_CEILING if up else ROUND_HALF_EVEN
    return f"{Decimal(repr(float(value))).quantize(Decimal(10) ** -decimals, mode):,f}"


def _decimals(size: float) -> int:
    return max(0, 2 - math.floor(math.log10(size))) if size > 1 else 3 if size >= 0.01 else 4


def even(values: Collection[Any], up: bool = False, exact: bool = False) -> list[str]:
    """Format one column's cells, all with the same decimals or all as powers of ten."""
    finite = [value for value in values if not isinstance(value, str) and math.isfinite(value)]
    largest = max(map(abs, finite), default=0)
    whole = all(float(value).is_integer() for value in finite) and (exact or largest > 1)

    def cell(value: Any) -> str:
        if isinstance(value, str) or not math.isfinite(value):
            return value if isinstance(value, str) else "–"
        if largest >= 1e7 or 0 < largest < 1e-3:
            power = math.floor(math.log10(abs(value))) if value else 0
            return f"{fixed(value / 10.0**power, 2, up)}e{power}"
        if exact and not whole:
            return f"{value:g}"
        return fixed(value, 0 if whole else _decimals(largest or 0.1), up)

    return list(map(cell, values))


def listed(rows: "DataFrame", heads: Mapping[str, str], caption: str) -> Brief:
    """Make a short table of these columns, without averaging."""
    cells = {
        name: even(rows[name].tolist(), up=name in UPPER_BOUNDS, exact=name in KEYS)
        for name in heads
    }
    groups: dict[str, list[Sequence[str]]] = {}
    for variant, *row in zip(rows["variant"], *cells.values(), strict=True):
        groups.setdefault(variant, []).append(row)
    words = [any(isinstance(cell, str) for cell in rows[name]) for name in heads]
    return Brief(list(heads.values()), groups, caption, [*words, False].index(False))


def over_seeds(rows: "DataFrame") -> str:
    count = rows["seed"].nunique() if "seed" in rows else 1
    return f" Means over {count} seeds." if count > 1 else ""


def averaged(rows: "DataFrame", values: Mapping[str, str], caption: str) -> Brief:
    """Average over seeds. Upper bounds are refused, as their mean is no bound."""
    assert not set(values) & set(UPPER_BOUNDS)
    keys = {name: head for name, head in KEYS.items() if name in rows}
    if len(keys) > 1 and "m" in keys and len(rows) and "quantity" not in keys:
        rows = rows[rows["m"] == rows.groupby("variant")["m"].transform("max")]
    values = {name: head for name, head in values.items() if rows[name].notna().any()}
    numbers = rows.astype(dict.fromkeys(values, float))
    means = numbers.groupby(["variant", *keys], sort=False)[list(values)].mean().reset_index()
    keys = dict(sorted(keys.items(), key=lambda key: key[0] != "quantity"))
    return listed(means, keys | values, caption + over_seeds(rows))


def some_sizes(sizes: Collection[int]) -> list[int]:
    """Pick as many sizes as fit across a page, including the first and the last."""
    ordered = sorted(set(sizes))
    step = max(1, math.ceil((len(ordered) - 1) / (MAX_SIZES - 1)))
    return sorted({*ordered[::step][: MAX_SIZES - 1], *ordered[-1:]})


def readable(column: str) -> str:
    return column.replace("s_prime", "S′").replace("_", " ").capitalize().replace("s′", "S′")


def brief_of(table: Table, tables: Tables) -> Brief:
    if table.brief:
        return table.brief(tables)
    rows, left_out = tables[table.name], {*KEYS, *UPPER_BOUNDS}
    names = [k for k in table.columns if k not in left_out and rows[k].dtype.kind in "fi"]
    values = {name: readable(name) for name in names[:MAX_VALUES]}
    errors = about_errors(tables) if any(name.endswith("_error") for name in values) else ""
    return averaged(rows, values, f"{readable(table.name)}. {errors}".strip())
