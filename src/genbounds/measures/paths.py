"""Errors along a path through weight space: that of training, or the line between two solutions."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from genbounds.core.arrays import Examples
from genbounds.core.margins import error_on
from genbounds.measures.norms import distance
from genbounds.networks.network import Checkpoint, Network, Status


@dataclass(frozen=True)
class LineSettings:
    points: int


class TrajectoryRow(TypedDict):
    passes: int
    train_error: float
    test_error: float


class TwoSolutionsRow(TypedDict, total=False):
    distance: float
    other_status: Status
    other_checkpoint: str


class InterpolationRow(TypedDict):
    t: float
    train_error: float
    test_error: float


def _errors(network: Network, sample: Examples, test: Examples, device: str) -> tuple[float, float]:
    predict = network.predictor(device)
    return error_on(predict, sample), error_on(predict, test)


def trajectory_rows(
    checkpoint: Checkpoint, sample: Examples, test: Examples, device: str = "cpu"
) -> list[TrajectoryRow]:
    """At each snapshot, and at the end."""

    def row(epoch: int, network: Network) -> TrajectoryRow:
        on_sample, on_test = _errors(network, sample, test, device)
        return TrajectoryRow(passes=epoch, train_error=on_sample, test_error=on_test)

    rows = [
        row(epoch, checkpoint.network.with_weights(checkpoint.snapshots[epoch]))
        for epoch in sorted(checkpoint.snapshots)
        if epoch < checkpoint.epochs
    ]
    if not checkpoint.diverged:
        rows.append(row(checkpoint.epochs, checkpoint.network))
    return rows


def two_solutions_row(first: Checkpoint, other: Checkpoint) -> TwoSolutionsRow:
    row = TwoSolutionsRow(other_status=other.status)
    if not (first.diverged or other.diverged):
        names = first.network.architecture.parameter_names()
        row["distance"] = distance(first.network.weights, other.network.weights, names)
    return row


def interpolation_rows(
    first: Checkpoint,
    other: Checkpoint,
    sample: Examples,
    test: Examples,
    points: int,
    device: str = "cpu",
) -> list[InterpolationRow]:
    """From the first solution, at t = 0, to the other."""
    if first.diverged or other.diverged:
        return []
    start, end, rows = first.network.weights, other.network.weights, []
    for t in np.linspace(0, 1, points).round(12).tolist():
        mixed = {k: np.asarray((1 - t) * v + t * end[k], v.dtype) for k, v in start.items()}
        on_sample, on_test = _errors(first.network.with_weights(mixed), sample, test, device)
        rows.append(InterpolationRow(t=t, train_error=on_sample, test_error=on_test))
    return rows
