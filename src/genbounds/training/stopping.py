"""Score the training set after each epoch, and decide whether to stop."""

import math
from typing import NamedTuple

import numpy as np

from genbounds.core.arrays import NO_TOKEN, Array
from genbounds.core.margins import error_rate, margins
from genbounds.networks.network import Status
from genbounds.training.recipe import Recipe, StopRule, Trainer

GLANCE = 512  # The examples are scored in parts of this size, until the rule is decided.
GLANCES_FOR_CURVE = 8  # With a fixed number of epochs, only the learning curve needs scores.


class Check(NamedTuple):
    """The figures cover ``examined`` examples, which is all unless fewer decide the rule."""

    margin_error: float
    train_error: float
    loss: float
    examined: int


def mean_loss(recipe: Recipe, logits: Array, y: Array) -> float:
    name = recipe.loss
    logits = logits.astype(np.float64)
    if recipe.scale:  # It is in the targets' own units.
        misses = np.abs(recipe.scale[0] + recipe.scale[1] * logits[:, 0] - y)
        return float((misses if name == "absolute" else misses**2).mean())
    if name == "next_token":
        return float(-logits[y != NO_TOKEN].mean() / math.log(2))
    if name == "logistic":
        return float(np.logaddexp(0, -margins(logits, y)).mean() / math.log(2))
    one_hot = y[:, None] == np.arange(logits.shape[1])
    if name == "sigmoid_ce":
        return float(np.logaddexp(0, np.where(one_hot, -logits, logits)).mean())
    if name == "squared":
        return float(((logits - one_hot) ** 2).mean())
    losses = np.logaddexp.reduce(logits, axis=1) - logits[one_hot]
    if name == "bounded_ce":
        floor = math.exp(-recipe.loss_bound)
        losses = -np.log(floor + (1 - 2 * floor) * np.exp(-losses))
    return float(losses.mean())


def check(
    trainer: Trainer, y: Array, recipe: Recipe, rule: StopRule
) -> tuple[Check, Status | None]:
    """Return the figures with the status, which is None if training should go on."""
    allowed = math.floor((1 - rule.fraction) * len(y) + 1e-9)
    # The parts are interleaved, as an epoch's last examples are fitted better than the rest.
    parts = math.ceil(len(y) / GLANCE) if trainer.on_host and rule.loss is None else 1
    seen_logits, seen_labels, failures = [], [], 0
    for part in range(parts):
        rows = slice(part, None, parts)
        seen_logits.append(trainer.logits(rows))
        seen_labels.append(y[rows])
        if rule.margin is not None:
            failures += int((margins(seen_logits[-1], y[rows]) < rule.margin).sum())
        if failures > allowed or (rule.epochs is not None and part + 1 == GLANCES_FOR_CURVE):
            break
    logits, labels = np.concatenate(seen_logits), np.concatenate(seen_labels)
    if not np.isfinite(logits).all():
        return Check(math.nan, math.nan, math.nan, len(labels)), "diverged"
    errors = math.nan, math.nan
    if recipe.has_margins:
        found = margins(logits, labels)
        errors = error_rate(found, rule.margin or 0.0), error_rate(found)
    figures = Check(*errors, mean_loss(recipe, logits, labels), len(labels))
    reached_margin = rule.margin is not None and failures <= allowed
    reached_loss = rule.loss is not None and figures.loss <= rule.loss
    return figures, "converged" if reached_margin or reached_loss else None
