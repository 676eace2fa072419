"""Measure derivatives of the training loss by all trainable parameters, with nothing folded."""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh
from torch import Tensor

from genbounds.core.arrays import Array, chunks
from genbounds.core.errors import NotCovered
from genbounds.core.streams import stream
from genbounds.measures.complexity.derivatives import require_derivatives
from genbounds.measures.complexity.rows import Value
from genbounds.measures.complexity.subject import Subject, differentiating
from genbounds.networks.calling import ChannelsLast, call
from genbounds.networks.modules import as_array

PROBES, PROBE_BATCH = 128, 32
LANCZOS_VECTORS, RESIDUAL = 10, 0.01  # The eigenvalue's error is about the square of the residual.


def _parameters(subject: Subject) -> list[Tensor]:
    """Return the trainable parameters, or all if the whole model was frozen after training."""
    if not any(parameter.requires_grad for parameter in subject.as_trained.parameters()):
        subject.as_trained.requires_grad_()
    return [parameter for parameter in subject.as_trained.parameters() if parameter.requires_grad]


def _count(subject: Subject) -> int:
    return sum(parameter.numel() for parameter in _parameters(subject))


def _flat_gradient(subject: Subject, of: Tensor, create_graph: bool = False) -> Tensor:
    parts = torch.autograd.grad(
        of, _parameters(subject), create_graph=create_graph, materialize_grads=True
    )
    return torch.cat([part.reshape(-1) for part in parts])


def _loss(subject: Subject, rows: Array) -> Tensor:
    _parameters(subject)
    with ChannelsLast():
        output = call(subject.as_trained, subject.inputs(rows), None, subject.loss_takes_logits)
    return subject.loss(output.logits.double(), subject.labels(rows))


def hessian_times(subject: Subject, rows: Array, vector: Array) -> Array:
    """Multiply the vector by the Hessian of the mean loss on these examples."""
    require_derivatives(subject, 2)
    total = np.zeros(len(vector))
    with differentiating():
        for part in subject.batches(rows):
            gradient = _flat_gradient(subject, _loss(subject, part), create_graph=True)
            product = _flat_gradient(subject, gradient @ torch.tensor(vector).to(gradient))
            total += as_array(product) * (len(part) / len(rows))
    return total


def gradient_noise(subject: Subject) -> Value:
    require_derivatives(subject, 1)
    rows = subject.some_rows
    total = torch.zeros(_count(subject), dtype=torch.float64, device=subject.device)
    squares = total.sum()
    with differentiating():
        for row in chunks(len(rows), 1):
            gradient = _flat_gradient(subject, _loss(subject, rows[row])).double()
            total += gradient
            squares += gradient @ gradient
    return Value(max(0.0, float(squares - total @ total / len(rows)) / len(rows)))


def hessian_trace(subject: Subject) -> Value:
    """Use Hutchinson's estimator. Each probe takes one batch, in whole passes over the examples."""
    rows, rng = subject.some_rows, stream(subject.settings.seed, "hutchinson")
    batches = np.array_split(rows, math.ceil(len(rows) / PROBE_BATCH))
    passes = max(2, math.ceil(PROBES / len(batches)))

    def estimate(batch: Array) -> float:
        probe = rng.choice([-1.0, 1.0], _count(subject))
        return float(probe @ hessian_times(subject, batch, probe)) * len(batch) / len(rows)

    terms = np.array([[estimate(batch) for batch in batches] for _ in range(passes)])
    error = math.sqrt(terms.var(axis=0, ddof=1).sum() / passes)
    return Value(float(terms.sum()) / passes, f"an estimate, with the standard error {error:.2g}")


def hessian_top(subject: Subject) -> Value:
    """Find the largest eigenvalue by Lanczos's method."""
    count, rows = _count(subject), subject.some_rows
    if count == 1:
        return Value(float(hessian_times(subject, rows, np.ones(1))[0]))
    hessian = LinearOperator(
        (count, count), lambda vector: hessian_times(subject, rows, vector.ravel()), dtype=float
    )
    start = stream(subject.settings.seed, "lanczos").standard_normal(count)
    try:
        (top,), _ = eigsh(
            hessian,
            1,
            which="LA",
            v0=start,
            ncv=min(count, LANCZOS_VECTORS),
            maxiter=50,
            tol=RESIDUAL,
        )
    except ArpackError as error:
        raise NotCovered(f"Lanczos's method failed ({error})") from error
    return Value(float(top))


MEASURES: dict[str, Callable[[Subject], Value]] = {
    "gradient_noise": gradient_noise,
    "hessian_trace": hessian_trace,
    "hessian_top": hessian_top,
}
