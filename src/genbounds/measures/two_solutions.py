"""Compare two solutions, and score the networks on the line between them."""

from typing import TypedDict

import numpy as np

from genbounds.core.arrays import Examples
from genbounds.core.margins import error_on
from genbounds.measures.norms import distance
from genbounds.networks.network import Checkpoint, Status


class TwoSolutionsRow(TypedDict, total=False):
    distance: float
    other_status: Status
    other_checkpoint: str


class InterpolationRow(TypedDict):
    t: float
    train_error: float
    test_error: float


def two_solutions_row(first: Checkpoint, other: Checkpoint) -> TwoSolutionsRow:
    row = TwoSolutionsRow(other_status=other.status)
    if not (first.diverged or other.diverged):
        names = first.network.architecture.parameter_names()
        row["distance"] = distance(first.network.weights, other.network.weights, names)
    return row


def interpolation_rows(
    first: Checkpoint, other: Checkpoint, sample: Examples, test: Examples, points: int, device: str
) -> list[InterpolationRow]:
    """Score the line from the first solution, at t = 0, to the other, at t = 1."""
    if first.diverged or other.diverged:
        return []
    start, end, rows = first.network.weights, other.network.weights, []
    for t in np.linspace(0, 1, points).round(12).tolist():
        mixed = {k: np.asarray((1 - t) * v + t * end[k], v.dtype) for k, v in start.items()}
        predict = first.network.with_weights(mixed).predictor(device)
        on_sample, on_test = error_on(predict, sample), error_on(predict, test)
        rows.append(InterpolationRow(t=t, train_error=on_sample, test_error=on_test))
    return rows
