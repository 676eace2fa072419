"""The risks, written a second time. Each takes the settings that a claim stores for it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import entr, softmax

from genbounds.core.arrays import Array, chunks
from genbounds.core.errors import GenboundsError
from genbounds.verify.loss import Lead, Range, Risk, by_class, is_label, margins
from genbounds.verify.own_loss import Function, bounded, scale_of

UNSPELT = (
    *("scaled", "zero_one", "number", "classes", "labels", "object", "outputs", "has_real_labels"),
    "vocabulary",
)
"""A row's name for its risk leaves out these settings."""


def rivals(logits: Array, y: Array) -> Array:
    """Count in each row the other classes that the true one does not beat."""
    is_true = is_label(logits, y)
    return np.asarray((~(logits < logits[is_true][:, None]) & ~is_true).sum(axis=1))


def top_k(k: int) -> Risk:
    return Risk(
        lambda logits, y: rivals(logits, y) >= k,
        lambda y, weights: 1 - np.sort(np.bincount(y, weights))[-k:].sum(),
    )


def error() -> Risk:
    return replace(top_k(1), by_margin=True)


def class_error(label: Any, number: int, classes: int) -> Risk:
    chance = replace(error(), baseline=lambda y, weights: 1 - 1 / classes)
    return replace(chance, classes=classes, named=[(number, label)], strata=[number])


def balanced_error(labels: Sequence[str]) -> Risk:
    each, parts = class_error(None, 0, len(labels)), [f"label={label}" for label in labels]
    return replace(each, named=[*enumerate(labels)], strata=range(len(labels)), parts=parts)


def one_minus_precision(label: Any, number: int, classes: int) -> Risk:
    def is_called(logits: Array, y: Array, lead: Lead) -> Array:
        """A tie is broken so that it makes a false positive, and never a true one."""
        ahead = margins(logits, np.full(len(y), number))
        return np.where(y == number, ahead > np.ravel(lead), ~(ahead < -np.ravel(lead)))

    return Risk(
        lambda logits, y: (y != number) | (rivals(logits, y) > 0),
        lambda y, weights: weights[y != number].sum(),
        classes=classes,
        named=[(number, label)],
        counted=is_called,
    )


def one_minus_f1(label: Any, number: int, classes: int) -> Risk:
    def is_involved(logits: Array, y: Array, lead: Lead) -> Array:
        assert precision.counted
        return np.asarray((y == number) | precision.counted(logits, y, lead))

    def from_jaccard(share: float) -> float:
        return 1 - 2 * (1 - share) / (2 - share)

    precision = one_minus_precision(label, number, classes)
    return replace(
        precision,
        baseline=lambda y, weights: from_jaccard(weights[y != number].sum()),
        counted=is_involved,
        reported=from_jaccard,
    )


def _real(loss: Callable[..., Array], baseline: Callable[..., float], limits: Range) -> Risk:
    return Risk(loss, baseline, limits, is_count=False, is_ranking=False)


def _distance(power: int, best: Callable[..., float], ends: Range, scaled: bool) -> Risk:
    """``best`` gives the best constant, from the labels and their weights."""
    (low, high), (centre, unit) = ends, scale_of(ends, scaled)
    risk = _real(
        lambda outputs, y: np.abs((centre + unit * outputs[:, 0]).clip(low, high) - y) ** power,
        lambda y, weights: weights @ np.abs(y - best(y, weights)) ** power,
        (0.0, (high - low) ** power),
    )
    return replace(risk, targets=(low, high), scale=(centre, unit))


def absolute(range: Range, scaled: bool = False) -> Risk:
    def median(y: Array, weights: Array) -> float:
        order = np.argsort(y)
        return float(y[order][np.searchsorted(np.cumsum(weights[order]), 0.5)])

    return _distance(1, median, range, scaled)


def squared(range: Range, scaled: bool = False) -> Risk:
    return _distance(2, np.dot, range, scaled)


def brier() -> Risk:
    def loss(logits: Array, y: Array) -> Array:
        p = softmax(by_class(logits), axis=1)
        return np.asarray(1 - 2 * p[is_label(p, y)] + (p**2).sum(axis=1))

    return _real(loss, lambda y, weights: 1 - (np.bincount(y, weights) ** 2).sum(), (0.0, 2.0))


def log_loss(smoothing: float, classes: int) -> Risk:
    def loss(logits: Array, y: Array) -> Array:
        p = softmax(by_class(logits), axis=1)
        return np.asarray(-np.log((1 - smoothing) * p[is_label(p, y)] + smoothing / classes))

    limits = -math.log(1 - smoothing + smoothing / classes), math.log(classes / smoothing)
    risk = _real(loss, lambda y, weights: entr(np.bincount(y, weights)).sum(), limits)
    return replace(risk, classes=classes)


def next_token(per: str, smoothing: float, vocabulary: int) -> Risk:
    """The outputs are the log-probabilities of the tokens in ``y``, where −1 is not scored."""

    def bits(log_probability: Any) -> Any:
        mixed = np.logaddexp(
            math.log1p(-smoothing) + log_probability, math.log(smoothing / vocabulary)
        )
        return -mixed / math.log(2)

    def unigram(y: Array, weights: Array) -> float:
        shares = np.zeros(vocabulary + 1)
        for rows in chunks(len(y), 4096):
            each = weights[rows] / (y[rows] >= 0).sum(axis=1)
            shares += np.bincount(y[rows].ravel() + 1, each.repeat(y.shape[1]), len(shares))
        return float(entr(shares[1:]).sum() / math.log(2))

    if per not in ("document", "token"):
        raise GenboundsError(f"a language model has no unit {per!r}")
    limits = float(bits(0.0)), float(bits(-math.inf))
    risk = _real(lambda outputs, y: bits(np.where(y < 0, 0, outputs)), unigram, limits)
    return replace(risk, per=per, vocabulary=vocabulary)


def difference(of: Risk) -> Risk:
    """The outputs of two predictors lie along a last axis. A tie or a NaN favours the second."""

    def loss(outputs: Array, y: Array) -> Array:
        first, second = outputs[..., 0], outputs[..., 1]
        is_blank = np.isnan(second).any(axis=1)
        if of.is_ranking:
            second = np.nan_to_num(second)
            second = np.where(is_label(second, y), np.nextafter(second, np.inf), second)
        least = np.where(is_blank, 0, of.losses(second, y, nan=0))
        return np.asarray(of.width * (of.losses(first, y) - least))

    if of.counted:
        raise GenboundsError(f"{of.spelt} is no mean over all rows, and has no difference")
    risk = _real(loss, lambda y, weights: 0.0, (-of.width, of.width))
    risk = replace(risk, targets=of.targets, classes=of.classes, named=of.named, strata=of.strata)
    return risk if of.loss else replace(risk, loss=None)


RISKS: dict[str, Callable[..., Risk]] = {
    "error": error,
    "top_k": top_k,
    "class_error": class_error,
    "balanced_error": balanced_error,
    "one_minus_precision": one_minus_precision,
    "one_minus_f1": one_minus_f1,
    "absolute": absolute,
    "squared": squared,
    "brier": brier,
    "log_loss": log_loss,
    "next_token": next_token,
}
ERROR = error()


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_spelt, value))}]"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def risk_of(settings: Mapping[str, Any], function: Function | None = None) -> Risk:
    """Return the risk that a claim's settings name. ``function`` is a user's own loss."""
    given = dict(settings.get("risk", {"name": "error"}))
    name, cap = given.pop("name"), given.pop("group_cap", None)
    if name == "difference":
        of = risk_of({"risk": given["of"]}, function)
        spelt = f"difference({of.spelt})"
        return replace(difference(of), name=name, spelt=spelt, group_cap=of.group_cap)
    if name != "bounded" and name not in RISKS:
        raise GenboundsError(f"no risk {name!r} is known")
    risk = bounded(function, **given) if name == "bounded" else RISKS[name](**given)
    if not 0 < risk.width < math.inf:
        raise GenboundsError(f"its loss has the range {_spelt([*risk.limits])}")

    def spelling(title: str, *shown: str) -> str:
        listed = ", ".join([*shown, f"group_cap={cap}"] if cap else shown)
        return f"{title}({listed})" if listed else title

    shown = (f"{key}={_spelt(value)}" for key, value in given.items() if key not in UNSPELT)
    parts = [spelling("class_error", part) for part in risk.parts]
    spelt = spelling(given.get("object", name), *shown)
    return replace(risk, name=name, spelt=spelt, parts=parts, group_cap=cap)
