"""Margins and errors from logits."""

import numpy as np

from genbounds.core.arrays import Array, Examples, Predictor


def margins(logits: Array, y: Array) -> Array:
    """The true class's logit less the best other one; with a single output f, it is ±f."""
    logits = logits.astype(np.float64)
    if logits.shape[1] == 1:
        return np.where(y == 1, logits[:, 0], -logits[:, 0])
    rows = np.arange(len(y))
    true = logits[rows, y]
    logits[rows, y] = -np.inf
    with np.errstate(invalid="ignore"):
        return np.asarray(true - logits.max(axis=1))


def error_rate(margin_values: Array, gamma: float = 0.0) -> float:
    """The share of margins that are not above ``gamma``. A tie or a NaN counts as an error."""
    return float(np.mean(~(margin_values > gamma)))


def error_on(predict: Predictor, examples: Examples) -> float:
    return error_rate(margins(predict(examples.x), examples.y))
