"""Measure a trained network's margins and norms, so that formulas need no weights or data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.core.margins import error_rate, margins
from genbounds.measures.norms import Norms, measure_norms
from genbounds.networks.network import Checkpoint, Status

MeanLoss = Callable[[Array, Examples], float]
"""It gives the risk of some outputs on their examples."""


@dataclass(frozen=True)
class Measurement:
    norms: Norms
    margins: Array
    """These are the margins of the training examples."""
    test_margins: Array


class RunRow(TypedDict, total=False):
    epochs: int | None
    converged: bool
    train_error: float
    test_error: float
    median_margin: float
    mean_train_margin: float
    mean_test_margin: float
    distance_from_init: float | None
    parameters: int
    status: Status
    checkpoint: str
    risk: str
    """With real targets, the errors are this risk, in its own units."""


class NormsRow(TypedDict):
    layer: int
    spectral: float
    frobenius: float
    distance: float | None


class CurveRow(TypedDict):
    epoch: int
    examined: int
    margin_error: float | None
    train_error: float | None
    loss: float


class HistogramRow(TypedDict):
    split: str
    low: float
    high: float
    share: float


def measure(
    checkpoint: Checkpoint, sample: Examples, test: Examples | None = None, device: str = "cpu"
) -> Measurement:
    predict = checkpoint.network.predictor(device)
    on_test = np.empty(0) if test is None else margins(predict(test.x), test.y)
    on_sample = margins(predict(sample.x), sample.y)
    return Measurement(measure_norms(checkpoint, sample), on_sample, on_test)


def measure_run(
    checkpoint: Checkpoint, sample: Examples, test: Examples, device: str
) -> Measurement | None:
    """Return None if the run diverged, which includes finite weights whose logits overflow."""
    if checkpoint.diverged:
        return None
    measurement = measure(checkpoint, sample, test, device)
    finite = np.isfinite(measurement.margins).all() and np.isfinite(measurement.test_margins).all()
    return measurement if finite else None


def measure_regression(
    checkpoint: Checkpoint, sample: Examples, test: Examples, device: str, risk: MeanLoss
) -> tuple[Measurement | None, RunRow]:
    """Real targets have no margins, so the measurement has only the norms."""
    predict, parts = checkpoint.network.predictor(device), (sample, test)
    outputs = [] if checkpoint.diverged else [predict(part.x) for part in parts]
    if not (outputs and all(np.isfinite(found).all() for found in outputs)):
        return None, run_row(checkpoint, None)
    measurement = Measurement(measure_norms(checkpoint, sample), np.empty(0), np.empty(0))
    on_sample, on_test = map(risk, outputs, parts)
    errors = RunRow(train_error=on_sample, test_error=on_test)
    return measurement, run_row(checkpoint, measurement) | errors


def run_row(checkpoint: Checkpoint, measurement: Measurement | None) -> RunRow:
    if measurement is None:
        return RunRow(epochs=checkpoint.epochs, converged=False, status="diverged")
    row = RunRow(
        epochs=checkpoint.epochs or None,
        converged=checkpoint.status == "converged",
        status=checkpoint.status,
    )
    if len(measurement.margins):
        row |= RunRow(
            train_error=error_rate(measurement.margins),
            test_error=error_rate(measurement.test_margins),
            median_margin=float(np.median(measurement.margins)),
            mean_train_margin=float(measurement.margins.mean()),
            mean_test_margin=float(measurement.test_margins.mean()),
        )
    if measurement.norms.parameters:
        row["distance_from_init"] = measurement.norms.distance_from_init
        row["parameters"] = measurement.norms.parameters
    return row


def norms_rows(measurement: Measurement | None) -> list[NormsRow]:
    if measurement is None:
        return []
    has_initial = measurement.norms.distance_from_init is not None
    return [
        NormsRow(
            layer=number,
            spectral=k.spectral,
            frobenius=k.frobenius,
            distance=k.distance if has_initial else None,
        )
        for number, k in enumerate(measurement.norms.matrices, start=1)
    ]


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def curve_rows(checkpoint: Checkpoint) -> list[CurveRow]:
    """List the learning curve without its times, so that tables are the same on every machine."""
    curve = checkpoint.curve
    return [
        CurveRow(
            epoch=index + 1,
            examined=int(examined),
            margin_error=_known(curve["margin_error"][index]),
            train_error=_known(curve["train_error"][index]),
            loss=float(curve["loss"][index]),
        )
        for index, examined in enumerate(curve.get("examined", ()))
        if math.isfinite(curve["loss"][index])
    ]


def histogram_rows(measurement: Measurement | None, bins: int) -> list[HistogramRow]:
    if measurement is None:
        return []
    margins = {"train": measurement.margins, "test": measurement.test_margins}
    edges = np.histogram_bin_edges(np.concatenate([*margins.values()]), bins)
    rows = []
    for split, values in margins.items():
        shares = np.histogram(values, edges)[0] / len(values)
        cells = zip(edges[:-1].tolist(), edges[1:].tolist(), shares.tolist(), strict=True)
        rows += [HistogramRow(split=split, low=a, high=b, share=share) for a, b, share in cells]
    return rows
