"""Find a study's smallest certificate, and pay for that choice.

Each of K certificates is worked out again with a K-th of its δ. All of those then hold at once,
with the largest δ among them, and so does the smallest.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from genbounds.core.arrays import Row
from genbounds.methods.table import ABOUT, METHODS
from genbounds.pipeline.steps import rows_from
from genbounds.report.writing import Result
from genbounds.store.graph import WithGraph
from genbounds.store.layout import BEST
from genbounds.task.risks import stored_risk


def _is_a_choice(row: Row) -> bool:
    """A withheld or diverged row counts too, as which ones those are depends on the data."""
    about = ABOUT[row["theorem"], row["predictor"]]
    return about.is_rigorous and not (about.is_implied or row.get("part_of"))


def _repriced(results_dir: Path, row: Row, count: int) -> list[Row]:
    """Return the row and those of its classes, as they are with so many times the candidates."""
    claim = WithGraph(results_dir / row["claim"])
    settings, files = claim.settings(), {k: results_dir / v for k, v in claim.inputs().items()}
    method = METHODS[settings["kind"]].restored(
        settings, {"candidates": settings["candidates"] * count}
    )
    fit = method.read_fit(WithGraph(files.get("fit", claim.path)), None)
    score = method.read_score(WithGraph(files.get("score", claim.path)))
    rows, *_ = rows_from(
        method, fit, score, files, settings, stored_risk(settings), row["baseline"]
    )
    leading = {name: row[name] for name in ("posterior", "estimate", "claim") if name in row}
    return [{**own, **leading} for own in rows if own["predictor"] == row["predictor"]]


def best_rows(results_dir: Path, results: Sequence[Result]) -> Iterator[Result]:
    """Yield the smallest certificate for each risk of the study."""
    rows = ((run, row) for run, tables in results for row in tables.get("certificates", ()))
    choices = [(run, row) for run, row in rows if _is_a_choice(row)]
    # The entries of one run's list have paid for each other already.
    count = len({repr(run) for run, row in choices if row.get("entry")})
    count += sum(not row.get("entry") for _, row in choices)
    claimed = [(run, row) for run, row in choices if row["rigorous"]]
    confidence = min((row["confidence"] for _, row in claimed), default=None)
    found: dict[tuple[str, str], tuple[Row, list[Row]]] = {}
    for run, row in sorted(claimed, key=lambda choice: choice[1]["certificate"]):
        risk = row["risk"], row["unit"]
        smallest = found[risk][1][0]["certificate"] if risk in found else math.inf
        # Paying only raises a certificate, so most rows need not be worked out again.
        if (
            row["certificate"] < smallest
            and not ABOUT[row["theorem"], row["predictor"]].rests_on_another
        ):
            paid = _repriced(results_dir, row, count)
            if paid[0]["certificate"] < smallest:
                found[risk] = run, paid
    for run, paid in found.values():
        yield run, {BEST: [{**row, "confidence": confidence, "choices": count} for row in paid]}
