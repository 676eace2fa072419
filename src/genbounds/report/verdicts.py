"""Sum up the scorecard in a few sentences."""

from collections.abc import Iterator

import pandas as pd

from genbounds.report import briefs
from genbounds.report.declarations import Brief
from genbounds.report.scorecard import blocks, entry_names, listed_axes
from genbounds.report.tables import Tables
from genbounds.report.wording import MIN_GRADED

TRENDS = (
    ("with_m", "falls", "Fall with m"),
    ("with_m", "rises", "Rise with m"),
    ("with_width", "rises", "Grow with the width"),
    ("with_noise", "rises", "Rise with the label noise"),
)


def verdicts(tables: Tables) -> dict[str, list[str]]:
    """Give the sentences for each setting that is graded separately, by its label."""
    return {label: list(_about(rows, tables)) for label, rows in blocks(tables)}


def _about(rows: pd.DataFrame, tables: Tables) -> Iterator[str]:
    if (runs := rows["runs"].max()) < MIN_GRADED:
        yield f"The scorecard has too few runs for a verdict: {runs}, and it needs {MIN_GRADED}."
        return
    rows = rows[rows["runs"] >= MIN_GRADED]
    names = entry_names(rows)

    def listed(chosen: "pd.Series[bool]") -> str:
        return "; ".join(names[chosen]) or "none"

    useful = rows["guarantee"] & (rows["share_below_chance"] > 0.5)
    yield f"Guarantees that beat guessing in most runs: {listed(useful)}."
    ways = (("falls", "Fall"), ("rises", "Rise"))
    own = [
        (f"with_{k}", way, f"{word} with {k}") for k in listed_axes(tables) for way, word in ways
    ]
    usual = (trend for trend in TRENDS if trend[0].removeprefix("with_") not in tables.listed)
    for column, direction, words in (*usual, *own):
        if rows[column].notna().any():
            yield f"{words}: {listed(rows[column] == direction)}."
    if pd.notna(best := rows["gap_correlation"].max()):
        leaders = listed(rows["gap_correlation"] == best)
        yield f"The highest rank correlation with the gap, {best:+.2f}: {leaders}."


def scorecard_brief(tables: Tables) -> Brief:
    table = tables["scorecard"]
    graded = table["runs"] >= MIN_GRADED
    rows = table.assign(
        bound=entry_names(table) if len(table) else "",
        median=[briefs.even([value], up=True)[0] for value in table["median"]],
        gap_correlation=table["gap_correlation"].where(graded),
    )
    heads = {"bound": "Bound", "median": "Median value", "m_slope": "Slope in m"}
    heads |= {"width_slope": "Slope in width", "noise_slope": "Slope in noise"}
    heads |= {"gap_correlation": "Rank corr. with gap"}
    heads = {
        name: head for name, head in heads.items() if rows[name].notna().any() or name == "bound"
    }
    caption = "Each bound's size, its slopes, and Kendall's τ with the generalization gap."
    return briefs.listed(rows, heads, caption)._replace(left=1)
