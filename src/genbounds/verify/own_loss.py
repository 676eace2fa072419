"""A user's own loss. Its function comes from the auditor's config, and never from a stored file."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from genbounds.core.arrays import Array
from genbounds.verify.loss import Range, Risk

Function = Callable[..., Any]
ROUNDING = 2e-7  # The function may compute in float32, and so miss an end of its range.
SURE = 30.0  # A constant predictor gives this logit for a sure answer.


def scale_of(targets: Range | None, scaled: bool) -> Range:
    """If they are scaled, the outputs −1 and 1 stand for the ends of the targets' range."""
    return (sum(targets) / 2, (targets[1] - targets[0]) / 2) if targets and scaled else (0.0, 1.0)


def _applied(function: Function, given: Array, y: Array) -> Array:
    import torch

    with torch.no_grad():
        outputs, labels = torch.tensor(given), torch.tensor(y)
        # A function that expects a vector would compare every output with every label.
        if given.shape[1] == 1 and np.shape(function(outputs[[0, 0]], labels[[0, 0]])) == (2, 2):
            outputs = outputs[:, 0]
        return np.asarray(function(outputs, labels), float).reshape(len(y))


def _constants_for_classes(shares: Array, outputs: int) -> Array:
    """Answer with the classes' shares or with one class, as probabilities or as logits."""
    shares, sure = shares.clip(math.exp(-SURE)), np.eye(len(shares))
    found = np.vstack([shares, np.log(shares), sure, SURE * (sure - 1)])
    return found if outputs > 1 else np.append(found[:, 1], found[:, 1] - found[:, 0])[:, None]


def bounded(
    function: Function | None,
    *,
    range: Range,
    object: str,
    outputs: int,
    zero_one: bool,
    has_real_labels: bool,
    targets: Range | None = None,
    scaled: bool = False,
) -> Risk:
    low, high = targets or (-math.inf, math.inf)
    (centre, unit), is_real = scale_of(targets, scaled), bool(targets or has_real_labels)

    def loss(given: Array, y: Array) -> Array:
        assert function
        predicted = (centre + unit * given).clip(low, high) if is_real else given.astype(np.float32)
        found = _applied(function, predicted, y)
        for end in range:
            found = np.where(np.abs(found - end) <= ROUNDING * np.abs(range).max(), end, found)
        return np.where(np.isnan(given).any(axis=1), np.nan, found)

    def baseline(y: Array, weights: Array) -> float:
        if is_real:
            constants = (np.percentile(y, np.arange(101))[:, None] - centre) / unit
        else:
            constants = _constants_for_classes(np.bincount(y, weights, max(2, outputs)), outputs)
        least = 1.0
        for constant in constants:
            with suppress(Exception):  # The function need not take outputs of every form.
                losses = risk.losses(np.broadcast_to(constant, (len(y), outputs)), y)
                least = min(least, float(weights @ losses))
        return risk.in_units(least)

    risk = Risk(
        loss if function else None,
        baseline if function else None,
        (range[0], range[1]),
        is_count=zero_one,
        is_ranking=False,
        targets=(low, high) if is_real else None,
        scale=(centre, unit),
    )
    return risk
