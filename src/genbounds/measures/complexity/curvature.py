"""Measure derivatives of the training loss by all trainable parameters, with nothing folded."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from scipy.linalg import eigh_tridiagonal
from torch import Tensor

from genbounds.core.arrays import Array, chunks
from genbounds.core.errors import NotCovered
from genbounds.core.streams import stream
from genbounds.measures.complexity.derivatives import require_derivatives
from genbounds.measures.complexity.rows import Value
from genbounds.measures.complexity.subject import Subject, differentiating, once
from genbounds.networks.calling import ChannelsLast, call
from genbounds.networks.inputs import Inputs, rows_of
from genbounds.networks.modules import as_array

PROBES, PROBE_BATCH = 128, 32
MAX_CLASSES = 128  # With more, the roots of the loss's Hessians would cost more than they save.
MAX_STEPS, RESIDUAL = 300, 0.02  # The eigenvalue's error is about the square of the residual.
KEPT_BYTES = 2**29  # Graphs of gradients are kept for further products, up to this size.
GRADIENTS_AT_ONCE = 2**21  # A batch of per-example gradients has at most this many numbers.


@once
def _parameters(subject: Subject) -> dict[str, Tensor]:
    """Return the trainable parameters, or all if the whole model was frozen after training."""
    if not any(parameter.requires_grad for parameter in subject.as_trained.parameters()):
        subject.as_trained.requires_grad_()
    return {k: p for k, p in subject.as_trained.named_parameters() if p.requires_grad}


def _count(subject: Subject) -> int:
    return sum(parameter.numel() for parameter in _parameters(subject).values())


def _flat_gradient(subject: Subject, of: Tensor, create_graph: bool = False) -> Tensor:
    leaves = [*_parameters(subject).values()]
    parts = torch.autograd.grad(of, leaves, None, True, create_graph, materialize_grads=True)
    return torch.cat([part.reshape(-1) for part in parts])


def _outputs(subject: Subject, rows: Array) -> Tensor:
    _parameters(subject)
    with ChannelsLast():
        output = call(subject.as_trained, subject.inputs(rows), None, subject.loss_takes_logits)
    return output.logits.double()


def _loss(subject: Subject, rows: Array) -> Tensor:
    return subject.loss(_outputs(subject, rows), subject.labels(rows))


class Hessian:
    """This is the Hessian of the mean loss on some examples. A product differentiates the gradient
    again, so the gradient's graph is built once and kept as far as memory allows."""

    def __init__(self, subject: Subject, rows: Array) -> None:
        require_derivatives(subject, 2)
        self._subject, self._rows = subject, rows
        self._kept: dict[int, Tensor] = {}
        self._bytes = 0

    def _noted(self, saved: Tensor) -> Tensor:
        self._bytes += saved.numel() * saved.element_size()
        return saved.detach()

    def _gradients(self) -> Iterator[Tensor]:
        for number, rows in enumerate(self._subject.batches(self._rows)):
            if (gradient := self._kept.get(number)) is None:
                with torch.autograd.graph.saved_tensors_hooks(self._noted, lambda saved: saved):
                    loss = _loss(self._subject, rows) * (len(rows) / len(self._rows))
                    gradient = _flat_gradient(self._subject, loss, create_graph=True)
                if self._bytes <= KEPT_BYTES:
                    self._kept[number] = gradient
            yield gradient

    def __matmul__(self, vector: Array) -> Array:
        total = np.zeros(len(vector))
        with differentiating():
            for gradient in self._gradients():
                along = gradient @ torch.tensor(vector).to(gradient)
                total += as_array(_flat_gradient(self._subject, along))
        return total


def _gradients_at_once(subject: Subject, rows: Array) -> Tensor:
    """Return a row for each example, by one vectorised pass."""

    def loss(weights: dict[str, Tensor], x: Inputs, y: Tensor) -> Tensor:
        output = call(subject.as_trained, rows_of(x, None), weights, subject.loss_takes_logits)
        return subject.loss(output.logits.double(), y[None])

    weights = {name: parameter.detach() for name, parameter in _parameters(subject).items()}
    each = torch.func.vmap(torch.func.grad(loss), (None, 0, 0), randomness="different")
    parts = each(weights, subject.inputs(rows), subject.labels(rows)).values()
    return torch.cat([part.reshape(len(rows), -1) for part in parts], dim=1)


def _example_gradients(subject: Subject, rows: Array) -> Iterator[Tensor]:
    """Torch cannot vectorise every module, as one that branches on its input shows."""
    size, done = min(PROBE_BATCH, GRADIENTS_AT_ONCE // _count(subject)), 0
    with suppress(RuntimeError, ValueError):
        for part in chunks(len(rows), size) if size > 1 else ():
            yield _gradients_at_once(subject, rows[part])
            done = part.stop
    for row in rows[done:, None]:
        yield _flat_gradient(subject, _loss(subject, row))[None]


def gradient_noise(subject: Subject) -> Value:
    require_derivatives(subject, 1)
    rows = subject.some_rows
    total = torch.zeros(_count(subject), dtype=torch.float64, device=subject.device)
    squares = total.sum()
    with differentiating():
        for gradients in map(Tensor.double, _example_gradients(subject, rows)):
            total += gradients.sum(dim=0)
            squares += gradients.flatten() @ gradients.flatten()
    return Value(max(0.0, float(squares - total @ total / len(rows)) / len(rows)))


def _is_linear_in_each_array(subject: Subject, outputs: Tensor, rng: np.random.Generator) -> bool:
    """A ReLU network's outputs are, piecewise. Then only the loss's own curvature is on the
    Hessian's diagonal, which is that of the Gauss-Newton matrix."""

    def mixed(tensor: Tensor) -> Tensor:
        return (tensor * torch.tensor(rng.standard_normal(tensor.shape)).to(tensor)).sum()

    leaves = [*_parameters(subject).values()]
    slopes = torch.autograd.grad(mixed(outputs), leaves, create_graph=True, materialize_grads=True)
    return not any(
        torch.autograd.grad(mixed(slope), leaf, None, True, materialize_grads=True)[0].any()
        for leaf, slope in zip(leaves, slopes, strict=True)
        if slope.requires_grad
    )


def _loss_roots(subject: Subject, outputs: Tensor, rows: Array) -> Array | None:
    """Return for each example a root of the loss's Hessian by the outputs, if it is convex."""
    free = outputs.detach().requires_grad_()
    (slopes,) = torch.autograd.grad(
        subject.loss(free, subject.labels(rows)), free, None, True, True
    )
    columns = (torch.autograd.grad(total, free, None, True)[0] for total in slopes.sum(dim=0))
    values, vectors = np.linalg.eigh(as_array(torch.stack([*columns], dim=1)))
    if values.min() < -1e-9 * np.abs(values).max():
        return None
    return np.asarray(vectors * np.sqrt(values.clip(0))[:, None])


def _hutchinson(hessian: Hessian, count: int, rng: np.random.Generator) -> float:
    probe = rng.choice([-1.0, 1.0], count)
    return float(probe @ (hessian @ probe))


def _gauss_newton(
    subject: Subject, outputs: Tensor, roots: Array, rng: np.random.Generator
) -> float:
    """Probe in the space of the outputs, which takes one plain backward pass."""
    probe = np.einsum("nij,nj->ni", roots, rng.choice([-1.0, 1.0], roots.shape[:2]))
    gradient = _flat_gradient(subject, (outputs * torch.tensor(probe).to(outputs)).sum()).double()
    return float(gradient @ gradient)


def hessian_trace(subject: Subject) -> Value:
    """Use Hutchinson's estimator. Each batch of the examples gets its own few probes."""
    require_derivatives(subject, 2)
    rows, rng = subject.some_rows, stream(subject.settings.seed, "hutchinson")
    batches = np.array_split(rows, math.ceil(len(rows) / PROBE_BATCH))

    def estimates(batch: Array) -> list[float]:
        estimate: Callable[[np.random.Generator], float]
        estimate = partial(_hutchinson, Hessian(subject, batch), _count(subject))
        if is_linear:
            outputs = _outputs(subject, batch)
            if (roots := _loss_roots(subject, outputs, batch)) is not None:
                estimate = partial(_gauss_newton, subject, outputs, roots)
        return [estimate(rng) * len(batch) / len(rows) for _ in range(passes)]

    with differentiating():
        tried = _outputs(subject, batches[0])
        is_linear = tried.shape[1] <= MAX_CLASSES and _is_linear_in_each_array(subject, tried, rng)
        # A probe among the outputs has about a quarter of the variance.
        passes = max(2, math.ceil(PROBES / (1 + is_linear) / len(batches)))
        terms = np.array([estimates(batch) for batch in batches])
    error = math.sqrt(terms.var(axis=1, ddof=1).sum() / passes)
    return Value(float(terms.sum()) / passes, f"an estimate, with the standard error {error:.2g}")


def _lanczos(hessian: Hessian, start: Array) -> float:
    """Stop at the first step whose residual is small. ARPACK looks only after whole cycles, and
    takes about twice the products. The top Ritz value needs no reorthogonalisation."""
    now, before, length = start / np.linalg.norm(start), 0 * start, 0.0
    diagonal, beside = list[float](), list[float]()
    for _ in range(MAX_STEPS):
        step = hessian @ now - length * before
        diagonal.append(float(now @ step))
        step -= diagonal[-1] * now
        if not math.isfinite(length := float(np.linalg.norm(step))):
            break
        values, vectors = eigh_tridiagonal(diagonal, beside)
        if length * abs(vectors[-1, -1]) <= max(RESIDUAL * abs(values[-1]), 1e-6 * abs(values[0])):
            return float(values[-1])
        beside.append(length)
        now, before = step / length, now
    raise NotCovered("Lanczos's method did not converge")


def hessian_top(subject: Subject) -> Value:
    """Find the largest eigenvalue by Lanczos's method."""
    start = stream(subject.settings.seed, "lanczos").standard_normal(_count(subject))
    return Value(_lanczos(Hessian(subject, subject.some_rows), start))


MEASURES: dict[str, Callable[[Subject], Value]] = {
    "gradient_noise": gradient_noise,
    "hessian_trace": hessian_trace,
    "hessian_top": hessian_top,
}
