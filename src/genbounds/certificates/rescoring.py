"""Every theorem here needs a prediction to depend on one input alone. So real inputs are scored
again: one by one, in another order and in other batches."""

from collections.abc import Iterator

import numpy as np
import torch

from genbounds.core.arrays import NO_TOKEN, Array, Predictor, chunks
from genbounds.core.errors import NotCovered
from genbounds.core.lazy import blocks, rows_in_block
from genbounds.core.streams import stream, torch_seed
from genbounds.core.torch_state import seed_all
from genbounds.networks.causality import check_causal
from genbounds.networks.inputs import is_costly, usage_of
from genbounds.networks.inspection import check_rows_apart, is_random, perturbed, same_logits
from genbounds.networks.network import Network
from genbounds.task.ties import decisions

ALONE, FEW_ALONE, BATCHES = 200, 12, 50
WEIGHTS_READ = 2**28  # A row alone reads every weight, so a larger model is tried on fewer.
CALLED_ALONE = 1000  # A function may show only its class, so its state takes more rows to show.


def _one_by_one(predict: Predictor, x: Array, order: Array, seed: int) -> Array:
    """Score in this order, and return in the rows' own. A row's noise ignores the order."""
    first, logits, inputs = torch_seed(seed, "noise"), {}, x[order]
    for place, row in enumerate(order.tolist()):
        seed_all(first + row)
        logits[row] = predict(inputs[place : place + 1])
    return np.vstack([logits[row] for row in sorted(logits)])


def scored_alone(predict: Predictor, x: Array, seed: int) -> Iterator[tuple[Array, Array]]:
    """Yield blocks of rows with logits that owe nothing to a batch or to the rows' order."""
    order = stream(seed, "scoring order").permutation(len(x))
    for part in chunks(len(x), min(CALLED_ALONE, rows_in_block(x.shape[1:]))):
        yield np.sort(order[part]), _one_by_one(predict, x, order[part], seed)


def in_pairs(network: Network, device: str = "cpu") -> Predictor:
    """A single row goes in twice, since a module that squeezes its axes fails on one."""
    predict = network.predictor(device)
    if is_costly(network.module()):
        return predict
    return lambda x: predict(x[[0, 0]])[:1] if len(x) == 1 else predict(x)


def _agree(first: Array, second: Array) -> bool:
    return same_logits(*(torch.tensor(logits, dtype=torch.float64) for logits in (first, second)))


def check_one_input(predict: Predictor, x: Array, in_batches: bool, count: int = ALONE) -> None:
    """Without ``in_batches``, the predictor may draw noise from the global generators."""
    shuffled = stream(0, "rescored").permutation(len(x))[:count]
    rows = np.sort(shuffled)
    alone = _one_by_one(predict, x, shuffled, 0)
    if not _agree(alone, _one_by_one(predict, x, rows, 0)):
        raise NotCovered(
            "its answers depend on the order of the inputs, so it keeps a state or has a random "
            "generator of its own. Make each call stand alone, and draw any noise with torch"
        )
    if not in_batches:
        return
    scores = predict(x)
    # Batches of like inputs have the statistics that differ most.
    by_class = np.argsort(decisions(scores), kind="stable")
    regrouped = [predict(x[by_class[part]]) for part in chunks(len(x), 1 + len(x) // BATCHES)]
    if not (_agree(scores[rows], alone) and _agree(scores[by_class], np.vstack(regrouped))):
        raise NotCovered(
            "it gives an input other scores alone than in a batch, or on a second call. Use no "
            "statistic of the batch, let padding change nothing, and score without noise"
        )


def _some(network: Network, x: Array) -> Array:
    count = FEW_ALONE if is_costly(module := network.module()) else ALONE
    affordable = WEIGHTS_READ // max(1, sum(weight.numel() for weight in module.parameters()))
    count = min(count, max(FEW_ALONE, min(affordable, rows_in_block(x.shape[1:]))))
    rows = np.arange(0, len(x), -(-len(x) // count))
    if usage_of(module).answers == "tokens":
        lengths = np.concatenate([(block != NO_TOKEN).sum(axis=1) for block in blocks(x)])
        rows[0] = lengths.argmax()  # The longest has every position.
    return np.asarray(x[rows]).reshape(-1, *network.architecture.input_shape)


def draws_noise(network: Network, x: Array) -> bool:
    return is_random(network.module(), _some(network, x))


def check_network(network: Network, x: Array) -> None:
    """Check with these weights and real inputs that the network scores each input alone."""
    x = _some(network, x)
    try:
        check_rows_apart(perturbed(network.module()), x)
        check_one_input(in_pairs(network), x, in_batches=not draws_noise(network, x))
    except NotCovered as reason:
        raise NotCovered(f"No theorem covers the model: {reason}.") from reason


def check_predictor(predict: Predictor, x: Array, what: str, in_batches: bool = True) -> None:
    """Check a predictor that is no module, and so can only be called."""
    try:
        check_one_input(predict, x, in_batches, ALONE if in_batches else CALLED_ALONE)
    except NotCovered as reason:
        raise NotCovered(f"No theorem covers the {what}: {reason}.") from reason


def check_fitted_causal(network: Network, x: Array) -> None:
    """A fit is rewarded for looking ahead, so its result is tried as its start was."""
    try:
        check_causal(network.module(), x)
    except NotCovered as reason:
        raise NotCovered(f"No theorem covers the fitted model: {reason}.") from reason
