"""Test whether a user's mirror keeps the distribution, as S′ must for it to bound anything.

The test set is split at random, and one half is mirrored. If the mirror keeps the distribution,
the halves are independent samples of it. The trained network and its training set owe nothing to
either, so statistics may use them, and Kolmogorov and Smirnov's test keeps its level.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import ks_2samp

from genbounds.core.arrays import Array, Examples, Predictor
from genbounds.core.margins import margins

MAX_ROWS, MAX_NEIGHBOURS, MAX_FEATURES, DIRECTIONS, MAX_CLASSES = 8192, 500, 64, 8, 10
FEW = 100  # For so few rows, the asymptotic p-value can be far too small.


def _statistics(
    examples: Examples, predict: Predictor, sample: Examples, features: Array, directions: Array
) -> dict[str, Array]:
    """Compute numbers for each example, under names that a message can use."""
    x, distances = examples.flat, cdist(examples.flat, sample.flat)
    is_same = examples.y[:, None] == sample.y
    own, other = (np.where(k, distances, np.inf) for k in (is_same, ~is_same))
    return {
        "the labels": examples.y,
        "the network's margins": margins(predict(examples.x), examples.y),
        "the inputs' norms": np.linalg.norm(x, axis=1),
        "the nearest training examples' classes": own.min(axis=1) < other.min(axis=1),
        **{f"feature {feature}": x[:, feature] for feature in features},
        **{f"random direction {k}": along for k, along in enumerate(directions @ x.T)},
    }


def mirror_differences(
    mirror: Callable[[Examples], Examples],
    predict: Predictor,
    sample: Examples,
    test: Examples,
    rng: np.random.Generator,
) -> tuple[float, str]:
    """Return a p-value that pays for all comparisons, and the statistic that differs most."""
    if len(test.y) < 2:
        return 1.0, ""
    plain, other = map(test.take, np.array_split(rng.permutation(len(test.y))[:MAX_ROWS], 2))
    width, halves = test.flat.shape[1], (plain, mirror(other))
    features = np.sort(rng.permutation(width)[:MAX_FEATURES])
    given = sample.take(slice(MAX_NEIGHBOURS)), features, rng.standard_normal((DIRECTIONS, width))
    first, second = (_statistics(half, predict, *given) for half in halves)
    commonest = np.argsort(-np.bincount(sample.y), kind="stable")[:MAX_CLASSES]
    parts = {"": [np.ones(len(half.y), bool) for half in halves]}
    parts |= {f" in class {k}": [half.y == k for half in halves] for k in commonest}

    def comparisons() -> Iterator[tuple[float, str]]:
        for where, (left, right) in parts.items():
            for name in first if left.any() and right.any() else ():
                pair = first[name][left].astype(np.float32), second[name][right].astype(np.float32)
                method = "exact" if min(map(len, pair)) <= FEW else "asymp"
                yield float(ks_2samp(*_rounded(*pair), method=method).pvalue), name + where

    p_value, name = min(comparisons(), key=lambda found: found[0])
    return min(1.0, p_value * len(parts) * len(first)), name


def _rounded(first: Array, second: Array) -> tuple[Array, Array]:
    """Merge values that only rounding tells apart, such as the norms of points on one sphere."""
    values = np.concatenate([first, second])
    order = np.argsort(values)
    steps = np.diff(values[order], prepend=values[order[0]]) > 1e-6 * np.abs(values).max()
    ranks = np.empty(len(values))
    ranks[order] = np.cumsum(steps)
    return ranks[: len(first)], ranks[len(first) :]
