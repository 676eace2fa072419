"""Compute the measures that need only a pass or two over the training set."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.spatial.distance import cdist
from scipy.special import entr, softmax
from torch import Tensor, nn

from genbounds.core.arrays import Array
from genbounds.core.errors import NotCovered
from genbounds.core.margins import error_rate, margins
from genbounds.core.streams import stream
from genbounds.measures.complexity.derivatives import require_derivatives
from genbounds.measures.complexity.rows import Value
from genbounds.measures.complexity.subject import Subject, differentiating, once
from genbounds.networks.folding import LAYERS
from genbounds.networks.inputs import usage_of
from genbounds.networks.modules import as_array

POOL = 4


@torch.no_grad()
def cross_entropy(subject: Subject) -> Value:
    every = np.arange(subject.m)
    if subject.loss_takes_logits:
        outputs = torch.tensor(subject.logits, device=subject.device)
    else:
        outputs = torch.cat([subject.for_loss(rows) for rows in subject.batches(every)]).double()
    return Value(float(subject.loss(outputs, subject.labels(every))))


def negative_entropy(subject: Subject) -> Value:
    logits = subject.logits
    scores = np.pad(logits, ((0, 0), (1, 0))) if logits.shape[1] == 1 else logits
    return Value(-float(entr(softmax(scores, axis=1)).sum(axis=1).mean()))


def fisher_rao(subject: Subject) -> Value:
    """Compute the Fisher-Rao norm of Liang et al. (2019), arXiv:1711.01530. The gradient is linear
    in a factor on each example's loss, so a second backward pass gives every ⟨w, ∇ℓ⟩ at once."""
    require_derivatives(subject, 2)
    weights = {name: w.clone().requires_grad_() for name, w in subject.tensors.items()}
    leaves, total = list(weights.values()), 0.0
    with differentiating():
        for rows in subject.batches(np.arange(subject.m)):
            logits = subject.for_loss(rows, weights)
            wide = logits.double()
            (slopes,) = torch.autograd.grad(subject.loss(wide, subject.labels(rows)), wide)
            factors = torch.ones_like(logits[:, :1], requires_grad=True)
            weighted = (factors * len(logits) * slopes.to(logits.dtype) * logits).sum()
            gradients = torch.autograd.grad(
                weighted, leaves, create_graph=True, materialize_grads=True
            )
            along = torch.stack(
                [(g * w.detach()).sum() for g, w in zip(gradients, leaves, strict=True)]
            )
            total += float(torch.autograd.grad(along.sum(), factors)[0].double().square().sum())
    return subject.reported((len(leaves) + 1) ** 2 * total / subject.m)


def partners(y: Array, seed: int) -> Array:
    """Pair each example with the next one of its class in a random cycle."""
    rng, found = stream(seed, "mixup"), np.arange(len(y))
    for label in np.unique(y):
        cycle = rng.permutation(np.flatnonzero(y == label))
        found[cycle] = np.roll(cycle, 1)
    return found


@once
@torch.no_grad()
def mixup_error(subject: Subject) -> Value:
    if any(isinstance(part, nn.Embedding | nn.EmbeddingBag) for part in subject.module.modules()):
        raise NotCovered("the model has an embedding, and tokens cannot be blended")
    if usage_of(subject.module).dtype is not None:
        raise NotCovered("the model takes whole numbers or several parts, which cannot be blended")
    other = partners(subject.y, subject.settings.seed)
    if not len(paired := np.flatnonzero(other != np.arange(subject.m))):
        raise NotCovered("no class has two examples")
    parts = subject.batches(paired)
    blends = ((subject.inputs(rows) + subject.inputs(other[rows])) / 2 for rows in parts)
    logits = as_array(torch.cat([subject.forward(x) for x in blends]))
    return Value(error_rate(margins(logits, subject.y[paired])))


@torch.no_grad()
def _first_layers_outputs(subject: Subject, rows: Array) -> Array:
    """Return them as the winning entry takes them, with each map pooled by 4 × 4 maxima."""
    outputs: list[Tensor] = []

    def keep(_: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if not outputs:
            outputs.append(output.clone())  # An activation may work in place.

    layers = (part for part in subject.module.modules() if isinstance(part, LAYERS))
    hooks = [layer.register_forward_hook(keep) for layer in layers]
    try:
        subject.forward(subject.inputs(rows))
    finally:
        for hook in hooks:
            hook.remove()
    if not outputs or len(first := outputs[0]) != len(rows):
        raise NotCovered("it has no first dense or convolutional layer with a row for each example")
    if first.ndim == 4:
        first = nn.functional.max_pool2d(first, [min(POOL, side) for side in first.shape[2:]])
    return as_array(first).reshape(len(rows), -1)


def davies_bouldin(points: Array, y: Array) -> float:
    """Average, over the classes, the worst ratio of two classes' radii to their distance."""
    classes = [points[y == label].astype(np.float64) for label in np.unique(y)]
    centres = np.array([part.mean(axis=0) for part in classes])
    radii = np.array(
        [np.linalg.norm(k - c, axis=1).mean() for k, c in zip(classes, centres, strict=True)]
    )
    distances = cdist(centres, centres)
    np.fill_diagonal(distances, np.inf)
    if len(classes) < 2 or not distances.all():
        raise NotCovered("it needs two classes or more, each with a centre of its own")
    return float(((radii[:, None] + radii) / distances).max(axis=1).mean())


def mixup_davies_bouldin(subject: Subject) -> Value:
    """This follows Natekar and Sharma (2020), arXiv:2012.02775."""
    error, rows = mixup_error(subject).number, subject.some_rows
    parts = [_first_layers_outputs(subject, part) for part in subject.batches(rows)]
    return Value(error * davies_bouldin(np.vstack(parts), subject.y[rows]))


MEASURES: dict[str, Callable[[Subject], Value]] = {
    "fisher_rao": fisher_rao,
    "cross_entropy": cross_entropy,
    "negative_entropy": negative_entropy,
    "mixup_error": mixup_error,
    "mixup_davies_bouldin": mixup_davies_bouldin,
}
