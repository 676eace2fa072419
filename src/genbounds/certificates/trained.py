"""Signs that initial weights were trained. A fresh draw shows one about once in a thousand times.

The entries of a freshly drawn array are exchangeable: shuffled, they are an equally likely draw.
So weights that stand out among their own shuffles were not drawn.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import nn

from genbounds.certificates.binary_kl import LUCK_NATS, upper_mean
from genbounds.core.arrays import NO_TOKEN, Array, Examples, Weights, chunks
from genbounds.core.lazy import is_lazy, rows_in_block
from genbounds.core.streams import stream
from genbounds.networks.calling import call
from genbounds.networks.inputs import as_input, is_costly, usage_of
from genbounds.networks.modules import as_array, load, predict
from genbounds.networks.network import Network
from genbounds.task.ties import UNDECIDED, decisions

MOST_ROWS, FIRST_ROWS, HELD_BLOCKS = 20_000, 250, 16
SHUFFLES, FEWEST_SHUFFLES, MOST_SHUFFLED = 999, 199, 10**8  # The last one counts weights.
SIGN_FLIPS = 20
TOKEN_ROWS = 32
PROBED_ROWS, MOST_FEATURES = 1000, 128
CLEARLY = 0.8  # An orthogonal draw keeps a little more of its input than its shuffles do.
LARGEST_SIDE = 512
STRUCTURE = 3.0  # This counts standard deviations of an entry. Shuffles differ by half of one.

Decide = Callable[[Weights, int], Array]
"""It gives the decisions of some weights on the first so many examples."""


def lead(decided: Array, y: Array) -> float:
    """Return the share of right answers, less that of the same answers in a random order.

    It is zero for a constant predictor, and positive for any that beats the best constant one.
    """
    shares = np.bincount(y, minlength=decided.max() + 1) / len(y)
    return float((decided == y).mean() - shares[decided[decided != UNDECIDED]].sum() / len(y))


def halves(values: Array) -> Array:
    """Real targets, and their predictions, are judged by the side of the median they lie on."""
    return np.asarray(values.ravel() > np.median(values), np.int64)


def as_classes(examples: Examples) -> tuple[Examples, Callable[[Array], Array]]:
    """Return the examples with classes as labels, and the way from outputs to those classes."""
    if examples.y.dtype.kind != "f":
        return examples, decisions
    return Examples(examples.x, halves(examples.y)), halves


def beyond_luck(error: float, its_lead: float, n: int) -> bool:
    return upper_mean(error, n, LUCK_NATS) < error + its_lead


def _knows_labels(decided: Array, y: Array) -> bool:
    return beyond_luck(float((decided != y).mean()), lead(decided, y), len(y))


def _shuffled(array: Array, rng: np.random.Generator) -> Array:
    return rng.permutation(array.ravel()).reshape(array.shape) if array.dtype.kind == "f" else array


def _beats_its_shuffles(decide: Decide, weights: Weights, y: Array) -> bool:
    own, rng = lead(decide(weights, len(y)), y), stream(0, "shuffles")
    size = max(1, sum(array.size for array in weights.values()))
    for _ in range(max(FEWEST_SHUFFLES, min(SHUFFLES, MOST_SHUFFLED // size))):
        other = {name: _shuffled(array, rng) for name, array in weights.items()}
        rough = lead(decide(other, FIRST_ROWS), y[:FIRST_ROWS])
        is_close = rough + math.sqrt(LUCK_NATS / (2 * FIRST_ROWS)) >= own
        if is_close and lead(decide(other, len(y)), y) >= own:
            return False
    return True


def _needs_no_weights(decide: Decide, prior: Network, y: Array) -> bool:
    """With random signs, a network is as likely to be wrong as right, unless its code knows."""
    rng, names = stream(0, "signs"), prior.architecture.parameter_names()

    def flipped(array: Array) -> Array:
        return np.where(rng.random(array.shape) < 0.5, -array, array)

    others = ({name: flipped(prior.weights[name]) for name in names} for _ in range(SIGN_FLIPS))
    return all(_knows_labels(decide(prior.weights | other, len(y)), y) for other in others)


def _some(scored: Examples, most: int) -> Examples:
    """Lazy examples are read once, and so only as many as a few blocks hold."""
    if is_lazy(scored.x):
        most = min(most, max(FIRST_ROWS, HELD_BLOCKS * rows_in_block(scored.shape)))
    taken = scored.take(stream(0, "tried").permutation(len(scored.y))[:most])
    return Examples(np.asarray(taken.x), taken.y, taken.groups)


def fit_to_labels(prior: Network, scored: Examples) -> str:
    """Describe how well the network does, or return nothing if luck explains it."""
    tried, decided_by = as_classes(_some(scored, MOST_ROWS))
    module, x = prior.module(), tried.x.reshape(-1, *prior.architecture.input_shape)

    def decide(weights: Weights, rows: int) -> Array:
        return decided_by(predict(load(module, weights, None), x[:rows]))

    if not _knows_labels(decided := decide(prior.weights, len(x)), tried.y):
        return ""
    errs = f"they err on only {(decided != tried.y).mean():.1%} of the scored examples"
    errs += " about the side of the median" if decided_by is halves else ""
    if _needs_no_weights(decide, prior, tried.y):
        return f"{errs}, and the model knows the labels even with other weights"
    if _beats_its_shuffles(decide, prior.weights, tried.y):
        return f"{errs}, which no shuffle of them matches"
    return ""


def _has_structure(array: Array) -> bool:
    """Training adds a few strong directions to a matrix, which a shuffle destroys."""
    matrix = np.nan_to_num(array.reshape(len(array), -1)[:LARGEST_SIDE, :LARGEST_SIDE])
    for axis in (0, 1):  # Some initialisations repeat or mirror their units.
        matrix = matrix.take(np.unique(np.abs(matrix), axis=axis, return_index=True)[1], axis)
    matrix = matrix.astype(float) - matrix.mean(dtype=float)
    own, shuffled = (np.linalg.norm(k, 2) for k in (matrix, _shuffled(matrix, stream(0, "matrix"))))
    return bool(own > shuffled + STRUCTURE * matrix.std() + 1e-9)


def _structure(prior: Network) -> str:
    """It shows a trained body under a new head, which by itself predicts nothing."""
    for name in prior.architecture.parameter_names():
        if (array := prior.weights[name]).ndim > 1 and array.size and _has_structure(array):
            return f"{name} has a structure that no random draw gives"
    return ""


def _features(module: nn.Module, x: Array, most: int) -> Array:
    """Collect some of the last layer's inputs and of the outputs, with a constant."""
    latest: list[Any] = []
    with ExitStack() as hooks:
        for part in module.modules():
            if isinstance(part, nn.Linear | nn.Conv2d):
                hook = part.register_forward_pre_hook(lambda _, given: latest.extend(given[:1]))
                hooks.enter_context(hook)
        parts = []
        for rows in chunks(len(x), FIRST_ROWS):
            latest.clear()
            with torch.no_grad():
                found = [call(module.eval(), as_input(module, x[rows])).logits, *latest[-1:]]
            count = rows.stop - rows.start
            flat = [as_array(k.reshape(count, -1)) for k in found if len(k) == count]
            parts.append(np.hstack([np.ones((count, 1)), *flat])[:, :most])
    return np.asarray(np.nan_to_num(np.vstack(parts), posinf=0, neginf=0))


def _fitting_features(prior: Network, scored: Examples) -> str:
    """Look for a trained body by how well the best linear head on it would do."""
    tried, _ = as_classes(_some(scored, PROBED_ROWS))
    module, x = prior.module(), tried.x.reshape(-1, *prior.architecture.input_shape)
    targets, rng = (tried.y[:, None] == np.unique(tried.y)).astype(float), stream(0, "bodies")

    def residual(weights: Weights) -> float:
        features = _features(load(module, weights, None), x, min(MOST_FEATURES, len(x) // 4 + 1))
        return float(((features @ np.linalg.lstsq(features, targets)[0] - targets) ** 2).mean())

    own = residual(prior.weights) + 1e-3  # No two perfect fits then differ.
    others = (
        {k: _shuffled(v, rng) for k, v in prior.weights.items()} for _ in range(FEWEST_SHUFFLES)
    )
    if all(own < CLEARLY * residual(other) for other in others):
        return "their last features fit the scored labels far better than those of any shuffle"
    return ""


def _fit_to_tokens(prior: Network, scored: Examples) -> str:
    """Weights that were only drawn know nothing of the text, not even which tokens are common."""
    tried = _some(scored, TOKEN_ROWS)
    is_scored = tried.y != NO_TOKEN
    bits = -float(prior.predictor()(tried.x)[is_scored].mean()) / math.log(2)
    uniform = math.log2(usage_of(prior.module()).vocabulary)
    if bits < CLEARLY * uniform:
        return f"they need only {bits:.2f} bits for a token, and a uniform guess {uniform:.2f}"
    return ""


def evidence_of_training(network: Network, scored: Examples) -> str:
    """Describe the first evidence that is found, or return nothing."""
    if scored.y.ndim > 1:
        return _fit_to_tokens(network, scored) or _structure(network)
    if is_costly(network.module()):  # Shuffles would take hours, and its matrices show enough.
        return _structure(network)
    return (
        fit_to_labels(network, scored) or _structure(network) or _fitting_features(network, scored)
    )


def signs_of_training(prior: Network, scored: Examples, remedy: str) -> Iterator[str]:
    """``remedy`` says how the user declares them."""
    if evidence := evidence_of_training(prior, scored):
        yield (
            f"The initial weights were trained: {evidence}. If they were trained on other "
            f"examples, {remedy}. Otherwise give the weights from before any training."
        )
