"""The rounds of Pick-to-Learn: Paccagnan, Campi and Garatti (2023), NeurIPS.

Each round takes the first bad examples in an order that depends on the predictor and the example
alone, and as many as the number of picks so far says. Leaving out unpicked examples therefore
changes no round, which is what the bound needs.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from genbounds.certificates.pick_to_learn.bound import compression_bound
from genbounds.certificates.pick_to_learn.settings import PickRule
from genbounds.certificates.ties import sure_margins, usual_size
from genbounds.core.arrays import Array, Examples, Predictor
from genbounds.core.streams import stream

NOMINAL_NATS = 25.0  # stands for δ and the grid, so that a new δ needs no new picks
NEAR = 1e-4  # of the logits' size; rounding in a batch moves a margin by less


class Learner(Protocol):
    def learn(self, picks: Examples) -> Predictor:
        """From all picks so far, oldest first. It is shown nothing else."""


Score = Callable[[Predictor], Array]
"""Gives the logits of all examples."""


class Round(NamedTuple):
    number: int
    picks: Array
    """Positions among the examples, oldest first."""
    predictor: Predictor
    errors: int
    """On the others."""
    following: Array
    """The next round's picks. They are no more than these if this round is the last."""
    is_candidate: bool

    @property
    def compressed(self) -> int:
        return len(self.picks) + self.errors

    def nominal_bound(self, rule: PickRule, n: int) -> float:
        return compression_bound(self.compressed, n, NOMINAL_NATS + rule.nats(self.number))


def _tags(rule: PickRule, n: int) -> Array:
    """They break ties in place of the rows' order, as a file may be sorted by class."""
    return stream(rule.seed, "pick order").permutation(n)


def first_picks(y: Array, rule: PickRule) -> Array:
    by_tag = np.argsort(tags := _tags(rule, len(y)))
    chosen = np.concatenate([by_tag[y[by_tag] == label][: rule.first] for label in np.unique(y)])
    return np.asarray(chosen[np.argsort(tags[chosen])])


def _chosen(found: Array, unpicked: Array, tags: Array, rule: PickRule, size: int) -> Array:
    """Best first."""
    bad = np.flatnonzero(unpicked & ~(found > rule.margin))
    sign = {"worst": 1, "nearest": -1, "random": 0}[rule.order]
    ranks = sign * np.nan_to_num(found[bad], nan=-np.finfo(float).max)
    return np.asarray(bad[np.lexsort((tags[bad], ranks))[:size]])


def _settle(
    found: Array, levels: list[float], predictor: Predictor, examples: Examples, usual: float
) -> None:
    """Scores each close case alone, so that the other rows of its batch decide nothing."""
    alone: dict[bytes, Array] = {}  # discrete data has many of each
    for row in np.flatnonzero((np.abs(found[:, None] - levels) < NEAR * usual).any(axis=1)):
        x, y = examples.take([int(row)])
        if (key := x.tobytes()) not in alone:
            alone[key] = predictor(x)
        found[row] = sure_margins(alone[key], y, usual)[0]


def rounds(
    learner: Learner,
    score: Score,
    examples: Examples,
    rule: PickRule,
    *,
    start: tuple[int, int, Array] | None = None,
    settle: bool = True,
) -> Iterator[Round]:
    """Until no unpicked example is bad, or the picks reach their limit.

    ``start`` holds a round's number, the number of picks before it, and its picks.
    """
    n = len(examples.y)
    tags = _tags(rule, n)
    number, before, picks = start or (0, 0, first_picks(examples.y, rule))
    while len(picks) > before:
        predictor = learner.learn(examples.take(picks))
        logits, size = score(predictor), rule.round_size(len(picks))
        found = sure_margins(logits, examples.y, usual := usual_size(logits[picks]))
        unpicked = np.ones(n, bool)
        unpicked[picks] = False
        if settle:
            last = _chosen(found, unpicked, tags, rule, size)[-1:]
            _settle(found, [0, rule.margin, *found[last]], predictor, examples, usual)
        new = _chosen(found, unpicked, tags, rule, size)
        following = np.concatenate([picks, new[np.argsort(tags[new])]])
        is_stop = any(before < stop <= len(picks) for stop in rule.stops)
        errors = int((unpicked & ~(found > 0)).sum())
        is_candidate = is_stop or not rule.stops or not len(new)
        yield Round(number, picks, predictor, errors, following, is_candidate)
        number, before, picks = number + 1, len(picks), following
