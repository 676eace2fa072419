"""The rounds of Pick-to-Learn: Paccagnan, Campi and Garatti (2023), NeurIPS.

Each round takes the first bad examples in an order that depends on the predictor and the example
alone, and as many as the number of picks so far says. Leaving out unpicked examples therefore
changes no round, which is what the bound needs.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from genbounds.core.arrays import Array, Examples, Predictor, Weights
from genbounds.core.streams import stream
from genbounds.methods.pick_to_learn.method import PickToLearn
from genbounds.store.hdf5 import Entries
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Task
from genbounds.task.ties import sure_margins, usual_size
from genbounds.task.units import Stratum

NEAR = 1e-4  # Rounding in a batch moves a margin by less than this share of the logits' size.

Score = Callable[[Predictor], Array]
"""It gives a predictor's logits on all examples."""


def copied(predictor: Any) -> Any:
    """Copy a user's object if that can be done, since they or their ``fit`` may change it."""
    with suppress(TypeError, RuntimeError, copy.Error):
        return copy.deepcopy(predictor)
    return predictor


class Learner(ABC):
    weights: Weights
    """This is all that a built-in learner carries from round to round."""
    is_opaque = False
    """A user's learner may give class numbers, and may change the predictors that it returned."""

    @abstractmethod
    def learn(self, picks: Examples) -> Predictor:
        """Learn from all picks so far, oldest first. The learner is shown nothing else."""

    @abstractmethod
    def restored(self, kept: Any, picks: Examples) -> Predictor | None:
        """Return the predictor of a round that was kept, unless it has been lost."""

    def kept(self, predictor: Predictor) -> Any:
        """Return what it takes to get the present round's predictor back."""
        return self.weights

    def scorer(self, x: Array, rule: PickToLearn) -> Score:
        return lambda predictor: predictor(x)

    def objections(self, rule: PickToLearn, task: Task) -> Iterable[str]:
        return ()

    def entries(self) -> Entries:
        """Return what an audit needs to replay the learner."""
        return Entries()


class Round(NamedTuple):
    number: int
    picks: Array
    """These are positions among the units, oldest first."""
    predictor: Predictor
    is_wrong: Array
    """This marks the errors among the units that were not picked."""
    following: Array
    """These are the next round's picks. They are no more than these if this round is the last."""
    is_candidate: bool

    @property
    def errors(self) -> int:
        return int(self.is_wrong.sum())


def classes_of_units(examples: Examples) -> Array:
    """A group goes by the class of its first row, and real targets are all of one class."""
    if examples.y.dtype.kind == "f":
        return np.zeros(examples.draws, np.int64)
    if examples.groups is None:
        return examples.y
    return np.asarray(examples.y[np.unique(examples.groups, return_index=True)[1]])


def _tags(seed: int, n: int) -> Array:
    """Tags break ties in place of the rows' order, as a file may be sorted by class."""
    return stream(seed, "pick order").permutation(n)


def first_picks(examples: Examples, rule: PickToLearn, seed: int) -> Array:
    y = classes_of_units(examples)
    by_tag = np.argsort(tags := _tags(seed, len(y)))
    chosen = np.concatenate([by_tag[y[by_tag] == label][: rule.first] for label in np.unique(y)])
    return np.asarray(chosen[np.argsort(tags[chosen])])


def _chosen(found: Array, unpicked: Array, tags: Array, rule: PickToLearn, size: int) -> Array:
    """Return the next picks, best first."""
    bad = np.flatnonzero(unpicked & ~(found > rule.margin))
    sign = {"worst": 1, "nearest": -1, "random": 0}[rule.order]
    ranks = sign * np.nan_to_num(found[bad], nan=-np.finfo(float).max)
    return np.asarray(bad[np.lexsort((tags[bad], ranks))[:size]])


def _settle(
    found: Array, levels: list[float], predictor: Predictor, examples: Examples, usual: float
) -> None:
    """Score each close case alone, so that the other rows of its batch decide nothing."""
    alone: dict[bytes, Array] = {}  # Discrete data has many copies of an input.
    close = np.flatnonzero((np.abs(found[:, None] - levels) < NEAR * usual).any(axis=1))
    keys = [x.tobytes() for x in examples.x[close]]
    for row, key in zip(close, keys, strict=True):
        if key not in alone:
            alone[key] = predictor(examples.x[[row]])
    if keys:
        found[close] = sure_margins(np.vstack([alone[k] for k in keys]), examples.y[close], usual)


def rounds(
    learner: Learner,
    score: Score,
    examples: Examples,
    rule: PickToLearn,
    seed: int,
    start: tuple[int, int, Array] | None = None,
    risk: Risk = ERROR,
) -> Iterator[Round]:
    """Run rounds until no unpicked example is bad, or the picks reach their limit.

    ``start`` holds a round's number, the number of picks before it, and its picks.

    Where no margin tells an error, each unit gets a uniform threshold of its own, and errs if its
    loss reaches that. The chance of such an error is exactly the risk, as a share of its range.
    """
    n, by_margin = examples.draws, risk.by_margin and examples.groups is None
    tags, thresholds = _tags(seed, n), stream(seed, "pick thresholds").random(n)
    units = Stratum.of(np.arange(len(examples.y)), examples.groups)
    number, before, picks = start or (0, 0, first_picks(examples, rule, seed))
    while len(picks) > before:
        predictor = learner.learn(examples.drawn(picks))
        logits, size = score(predictor), rule.round_size(len(picks))
        usual = usual_size(logits[examples.rows_of(picks)])
        if by_margin:
            found = sure_margins(logits, examples.y, usual)
        else:
            found = thresholds - units.losses(risk.sure_losses(logits, examples.y, usual))
        unpicked = np.ones(n, bool)
        unpicked[picks] = False
        if by_margin and not learner.is_opaque:
            last = _chosen(found, unpicked, tags, rule, size)[-1:]
            _settle(found, [0, rule.margin, *found[last]], predictor, examples, usual)
        new = _chosen(found, unpicked, tags, rule, size)
        following = np.concatenate([picks, new[np.argsort(tags[new])]])
        is_stop = any(before < stop <= len(picks) for stop in rule.stops)
        is_candidate = is_stop or not rule.stops or not len(new)
        yield Round(number, picks, predictor, unpicked & ~(found > 0), following, is_candidate)
        number, before, picks = number + 1, len(picks), following
