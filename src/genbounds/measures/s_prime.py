"""Measure a network's error on S′, and the shape of the decision boundary that causes it.

Nagarajan and Kolter (2019), §3, arXiv:1902.04742.
"""

from typing import NamedTuple, TypedDict

import numpy as np

from genbounds.core.arrays import Array, Examples, Predictor
from genbounds.core.margins import error_on, error_rate, margins
from genbounds.measures.measurement import Measurement
from genbounds.networks.network import Checkpoint

PAIRS = 3
REACH = 1.6  # A slice's grid extends this many outer radii from the origin.


class SPrimeRow(TypedDict, total=False):
    test_error: float
    s_prime_error: float
    uniform_convergence_lower_bound: float
    stochastic_train_error: float | None
    stochastic_test_error: float | None
    stochastic_s_prime_error: float | None
    certificate: float | None


def s_prime_row(
    checkpoint: Checkpoint, measurement: Measurement | None, s_prime: Examples, device: str = "cpu"
) -> SPrimeRow:
    """No uniform-convergence bound is below the typical error on S′ less the test error."""
    if measurement is None:
        return SPrimeRow()
    mirrored = error_on(checkpoint.network.predictor(device), s_prime)
    test = error_rate(measurement.test_margins)
    return SPrimeRow(
        test_error=test, s_prime_error=mirrored, uniform_convergence_lower_bound=mirrored - test
    )


class Plane(NamedTuple):
    """The plane passes through the origin and two examples."""

    margin: Array
    """``margin[i, j]``, at (axis[j], axis[i]), is positive where class 1 is predicted."""
    points: Array
    labels: Array


def slice_through(predict: Predictor, pair: Examples, axis: Array) -> Plane:
    basis, triangle = np.linalg.qr(pair.x.T.astype(np.float64))
    # The signs put the first point to the right of the origin.
    basis = (basis * np.where(np.diag(triangle) < 0, -1, 1)).T
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    logits = predict(grid.astype(np.float32) @ basis.astype(np.float32))
    margin = margins(logits, np.ones(len(grid), int)).reshape(len(axis), -1)
    return Plane(margin, pair.x @ basis.T, pair.y)


def boundary_slices(
    checkpoint: Checkpoint, sample: Examples, test: Examples, steps: int, radii: Array, device: str
) -> dict[str, object]:
    """Slice through the first examples of each class, so that no picture is picked for effect.

    Beside ``axis`` and ``radii``, the result has the planes ``train0``, ``test0`` and so on.
    """
    axis = np.linspace(-1, 1, steps) * REACH * radii[1]
    found: dict[str, object] = {"axis": axis, "radii": radii}
    if not checkpoint.diverged:
        predict = checkpoint.network.predictor(device)
        for split, examples in {"train": sample, "test": test}.items():
            inner, outer = (np.flatnonzero(examples.y == label)[:PAIRS] for label in (0, 1))
            for number, rows in enumerate(zip(inner, outer, strict=False)):
                plane = slice_through(predict, examples.take([*rows]), axis)
                found[f"{split}{number}"] = plane._asdict()
    return found
