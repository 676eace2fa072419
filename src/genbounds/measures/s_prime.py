"""Measure a network's error on S′, and the shape of the decision boundary that causes it.

Nagarajan and Kolter (2019), §3, arXiv:1902.04742.
"""

from typing import NamedTuple, TypedDict

import numpy as np

from genbounds.core.arrays import Array, Examples, Predictor
from genbounds.core.margins import error_on, error_rate, margins
from genbounds.measures.measurement import Measurement
from genbounds.networks.mlp import Mlp
from genbounds.networks.network import Checkpoint

PAIRS = 3
MIRROR_LEVEL = 1e-4  # A right mirror fails its test in at most this share of runs.
REACH = 1.6  # A slice's grid extends this many outer radii from the origin.


class SPrimeRow(TypedDict, total=False):
    test_error: float
    s_prime_error: float
    uniform_convergence_lower_bound: float | None
    stochastic_train_error: float | None
    stochastic_test_error: float | None
    stochastic_s_prime_error: float | None
    certificate: float | None
    surrogate_train_error: float
    surrogate_test_error: float
    surrogate_s_prime_error: float
    output_bias: float
    """For two classes, this is the last layer's bias towards class 1."""
    mirror_p_value: float
    note: str


def s_prime_row(
    checkpoint: Checkpoint, measurement: Measurement | None, s_prime: Examples, device: str = "cpu"
) -> SPrimeRow:
    """No uniform-convergence bound is below the typical error on S′ less the test error."""
    if measurement is None:
        return SPrimeRow()
    mirrored = error_on(checkpoint.network.predictor(device), s_prime)
    test = error_rate(measurement.test_margins)
    row = SPrimeRow(
        test_error=test, s_prime_error=mirrored, uniform_convergence_lower_bound=mirrored - test
    )
    if isinstance(architecture := checkpoint.network.architecture, Mlp):
        bias = architecture.layers()[-1].arrays(checkpoint.network.weights)[1]
        if bias is not None and len(bias) <= 2:
            row["output_bias"] = float(bias[-1] - bias[:-1].sum())
    return row


def with_mirror_test(row: SPrimeRow, difference: tuple[float, str]) -> SPrimeRow:
    """Withhold the lower bound if the test tells mirrored examples from fresh ones."""
    p_value, statistic = difference
    if p_value > MIRROR_LEVEL:
        return row | SPrimeRow(mirror_p_value=p_value)
    note = (
        "The lower bound from S′ is withheld, as the mirror changes the distribution. Mirrored "
        f"test examples differ from fresh ones in {statistic}."
    )
    return row | SPrimeRow(mirror_p_value=p_value, uniform_convergence_lower_bound=None, note=note)


def rotated(x: Array, rng: np.random.Generator) -> Array:
    """Apply one uniformly random rotation or reflection to all rows.

    Only its action on the rows' span is drawn, which spares a square matrix in many dimensions.
    """
    _, coordinates = np.linalg.qr(x.T)
    frame, triangle = np.linalg.qr(rng.standard_normal((x.shape[1], len(coordinates)), np.float32))
    return np.asarray(coordinates.T @ (frame * np.sign(np.diag(triangle))).T)


def surrogate_errors(
    predict: Predictor,
    isotropic: slice,
    sample: Examples,
    s_prime: Examples,
    test: Examples,
    rng: np.random.Generator,
) -> SPrimeRow:
    """Score g(x) = h(Ox), which has the risk of h and has forgotten where S lay.

    It is a surrogate in the sense of Negrea, Dziugaite and Roy (2020), arXiv:1912.04265.
    """
    parts = sample, test, s_prime
    x = np.concatenate([part.x for part in parts])
    x[:, isotropic] = rotated(x[:, isotropic], rng)
    turned = np.split(x, np.cumsum([len(part.y) for part in parts[:-1]]))
    on_sample, on_test, on_s_prime = (
        error_on(predict, Examples(inputs, part.y))
        for inputs, part in zip(turned, parts, strict=True)
    )
    return SPrimeRow(
        surrogate_train_error=on_sample,
        surrogate_test_error=on_test,
        surrogate_s_prime_error=on_s_prime,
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
