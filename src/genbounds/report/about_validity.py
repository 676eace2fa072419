"""Say which bounds the study refutes. That a bound survives is never worded as a proof."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from genbounds.report.briefs import even
from genbounds.report.declarations import Brief, Term
from genbounds.report.tables import Tables
from genbounds.report.validity import LEVEL

if TYPE_CHECKING:
    from pandas import DataFrame, Series

MAX_TOLD = 4


def claimed(tables: Tables) -> set[str]:
    """Name everything that claims to bound the risk."""
    return set(tables["claims"]["bound"]) if "claims" in tables else set()


def refuted(tables: Tables) -> set[str]:
    return set(_refuted(tables)["bound"]) if "validity" in tables else set()


def _refuted(tables: Tables) -> "DataFrame":
    rows = tables["validity"]
    return rows[rows["refuted"].astype(bool)]


def is_trusted(s_prime: "DataFrame") -> "Series[bool]":
    """Mark the rows whose floor may be shown. A mirror that fails in one run fails its variant."""
    return s_prime["note"].isna().groupby(s_prime["variant"]).transform("all").astype(bool)


def is_on_trial(tables: Tables) -> bool:
    """Tell whether the table has news: a user's own claim, or a refutation."""
    return "validity" in tables and bool(
        refuted(tables) or (tables["validity"]["kind"] == "own").any()
    )


def _count(row: Any) -> str:
    return f"clearly below the test error in {row.violations} of {row.runs} runs"


def lead(tables: Tables) -> Iterator[tuple[str, str]]:
    for row in _refuted(tables).itertuples():
        cause = "" if row.kind == "own" else " A theorem covers it, so one of its premises fails."
        yield (
            f"{row.bound} is refuted",
            f"It is {_count(row)}, and claims to fail with a chance of at most {row.delta:g}. "
            f"Luck does not explain that (p ≤ {math.ceil(1000 * row.p_value) / 1000:g}).{cause}",
        )


def conclusion(tables: Tables) -> Iterator[tuple[str, str]]:
    rows = tables["validity"]
    rows = rows[(rows["kind"] == "own") & ~rows["refuted"].astype(bool)]
    for row in rows.head(MAX_TOLD).itertuples():
        doubt = f" Here {row.note}." if isinstance(row.note, str) else ""
        near = row.below_test_error - row.violations
        noise = f", and within the test set's noise below it in {near} more" if near else ""
        yield (
            f"{row.bound} is not refuted",
            f"It is {_count(row)}{noise}.{doubt} That is no proof that it holds.",
        )


def _verdict(row: Any) -> str:
    return "refuted" if row.refuted else "untested" if isinstance(row.note, str) else "not refuted"


def brief(tables: Tables) -> Brief:
    """Give each bound's verdict and, at the largest size, its value beside the floor from S′."""
    rows, claims = tables["validity"], tables["claims"].dropna(subset="value")
    last = claims[claims["m"] == claims.groupby("bound")["m"].transform("max")]
    heads = {"value": "Value", "test_error": "Test error"}
    if "s_prime" in tables:
        floors = tables["s_prime"].rename(columns={"uniform_convergence_lower_bound": "floor"})
        run = ["variant", "m", "seed"]
        last = last.merge(floors.loc[is_trusted(floors), [*run, "floor"]], "left", run)
        last["floor"] = last["floor"].where(last["kind"] != "certificate")
        heads["floor"] = "S′ floor"
    # Each line is one run, as a mean of bounds is no bound.
    shown = last.loc[last.groupby("bound")["value"].idxmax()].set_index("bound")
    lines = [
        [
            *(row.bound, _verdict(row), f"{row.violations} of {row.runs}", f"{row.delta:g}"),
            *(even([shown[k][row.bound]], up=k == "value")[0] for k in heads),
        ]
        for row in rows.itertuples()
    ]
    caption = (
        "A violation is a run whose test error is clearly above the bound. The values are those of "
        "the run with the largest bound at the largest size. Not refuted does not mean proved."
    )
    if "floor" in heads:
        caption += " No uniform-convergence bound on the trained network's gap is below the floor."
    names = ["Bound", "Verdict", "Violations", "δ", *heads.values()]
    return Brief(names, {"": lines} if lines else {}, caption, left=2)


def terms(tables: Tables) -> Iterator[Term]:
    yield Term(
        "Refuted",
        "A bound is refuted if it is below the risk more often than its δ allows, beyond what luck "
        f"in the training sets and the test set explains. A true bound is refuted in at most "
        f"{LEVEL:.0%} of studies. A false one may survive, most of all with few runs.",
    )
