"""Say what the report shows of the complexity measures."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from genbounds.measures.bounds import bound_quantity
from genbounds.measures.complexity.catalogue import FORMULAS, SYMBOLS
from genbounds.report.briefs import even, over_seeds, some_sizes
from genbounds.report.declarations import TRAINED, Brief, Graded, Term

if TYPE_CHECKING:
    from pandas import DataFrame

    from genbounds.report.tables import Tables

RUN = ["variant", "m", "seed"]


def _at_end(tables: "Tables") -> "DataFrame":
    rows = tables.converged("measures")
    return rows[~(rows["epoch"] < rows.groupby(RUN)["epoch"].transform("max"))]


def graded(tables: "Tables") -> Iterator[Graded]:
    rows = _at_end(tables).merge(tables["runs"][[*RUN, "test_error"]], on=RUN)
    names = rows["measure"]
    if "bounds" in tables:
        bounds = set(
            map(bound_quantity, tables["bounds"]["bound"], tables["bounds"]["margin_rule"])
        )
        names = names.mask(names.isin(bounds), names + " (measure)")
    yield Graded(rows, names, rows["value"], False, TRAINED, rows["test_error"], bounds_error=False)


def brief(tables: "Tables") -> Brief:
    """List each measure, with a column for each of a few sizes."""
    rows = _at_end(tables).astype({"value": float})
    sizes, groups = some_sizes(rows["m"]), {}
    for variant, own in rows.groupby("variant", sort=False):
        groups[variant] = [
            [name, *even(values.groupby("m")["value"].mean().reindex(sizes).tolist())]
            for name, values in own.groupby("measure", sort=False)
        ]
    caption = "Complexity measures at the end of training. None is a bound on the error."
    return Brief(["m", *(f"{m:,}" for m in sizes)], groups, caption + over_seeds(rows), left=1)


def terms(tables: "Tables") -> Iterator[Term]:
    names = tables["measures"]["measure"].unique()
    if built_in := [name for name in names if name in FORMULAS]:
        formulas = "; ".join(f"{name}: {FORMULAS[name]}" for name in built_in)
        source = "Most are from Jiang et al. (2020), arXiv:1912.02178."
        yield Term("Complexity measures", SYMBOLS, formulas, source)
    for name in (name for name in names if name not in FORMULAS):
        yield Term(name, "Your own function. genbounds claims nothing for it.")
