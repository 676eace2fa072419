"""Pick-to-Learn for any learner, in one call."""

import copy
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, get_args

import numpy as np
import torch
from torch import nn

from genbounds.api.certificate import Certificate, terms_of, warn_of
from genbounds.api.examples import SOURCES, as_examples
from genbounds.api.isolation import isolated
from genbounds.certificates.deterministic import CountClaim, Counts, counted_row
from genbounds.certificates.pick_to_learn.picking import Round, rounds
from genbounds.certificates.pick_to_learn.settings import Order, PickRule
from genbounds.certificates.premises import repeat_cautions
from genbounds.certificates.ties import UNDECIDED, decisions, usual_size
from genbounds.core.arrays import Array, Examples, Predictor, chunks
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.progress import Progress
from genbounds.core.streams import torch_seed
from genbounds.core.torch_state import seed_torch
from genbounds.networks.modules import as_array, predict
from genbounds.store.blueprint import Entries

METHODS = ("decision_function", "predict_proba", "predict")
ROWS_AT_ONCE, PROBES = 4096, 50
OVERWRITTEN = "fit changed its earlier predictors, so only the last round could be certified"


@dataclass(frozen=True)
class _Fitted:
    """What ``fit`` returned, as a predictor."""

    returned: Any
    convert: Callable[[Array], Any]
    classes: int

    def __call__(self, x: Array) -> Array:
        if isinstance(self.returned, nn.Module):
            return self._logits(predict(self.returned, x), len(x))
        with torch.no_grad():
            parts = [self._function(self.convert(x[rows])) for rows in chunks(len(x), ROWS_AT_ONCE)]
        return self._logits(np.concatenate([np.atleast_1d(as_array(k)) for k in parts]), len(x))

    def cautions(self, x: Array, scores: Array) -> Iterator[str]:
        if hasattr(self.returned, "predict") and self._function != self.returned.predict:
            own, highest = (
                as_array(self.returned.predict(self.convert(x))).ravel(),
                decisions(scores),
            )
            if own.size == len(x) and (count := ((own != highest) & (highest != UNDECIDED)).sum()):
                yield (
                    f"the bound is about the highest score, and the model's predict differs from "
                    f"that on {count:,} inputs. To certify it, let fit return model.predict."
                )

    @property
    def _function(self) -> Any:
        found = next(
            (getattr(self.returned, k) for k in METHODS if hasattr(self.returned, k)), self.returned
        )
        if not callable(found):
            raise GenboundsError(
                f"fit returned {self.returned!r}. Return a function from inputs to scores, a "
                "module, or an object with predict."
            )
        return found

    def _logits(self, scores: Array, count: int) -> Array:
        if len(scores) != count or scores.dtype.kind not in "biuf":
            raise GenboundsError("The predictor must give scores or a class number for each input.")
        scores = scores.reshape(count, -1)
        if scores.shape[1] == 1 and scores.dtype.kind != "f":
            return np.asarray(scores == np.arange(self.classes), float)
        if max(2, scores.shape[1]) < self.classes:
            raise GenboundsError(
                f"y has {self.classes} classes, and the predictor gives {scores.shape[1]} scores "
                "for an input. Give one for each class, or class numbers as integers."
            )
        return scores


@dataclass(frozen=True)
class _Learner:
    fit: Callable[[Any, Any], Any]
    convert: Callable[[Array], Any]
    classes: int
    seed: int

    def learn(self, picks: Examples) -> Predictor:
        """Seeded, so that the generators' state cannot tell how many examples were scored."""
        seed = torch_seed(self.seed, "fit", len(picks.y))
        seed_torch(seed)
        np.random.seed(seed % 2**32)
        random.seed(seed)
        return _Fitted(
            self.fit(self.convert(picks.x), self.convert(picks.y)), self.convert, self.classes
        )


@dataclass(frozen=True)
class _Compressed:
    fitted: _Fitted
    scored: Examples
    claim: Mapping[str, Any]
    picked: Entries

    def logits(self, x: Array) -> Array:
        return self.fitted(x)

    def draw(self) -> Any:
        return self.fitted.returned

    def entries(self) -> Entries:
        return self.picked


class _Scores:
    """Of all examples. It keeps the last."""

    def __init__(self, x: Array) -> None:
        self._x = x
        self.latest = np.empty(0)

    def __call__(self, predictor: Predictor) -> Array:
        is_first, self.latest = not self.latest.size, predictor(self._x)
        if is_first:
            _check_rows_apart(predictor, self._x, self.latest)
        return self.latest


def _check_rows_apart(predictor: Predictor, x: Array, scores: Array) -> None:
    """In batches of like inputs, whose statistics differ most, and on some inputs alone."""
    by_class, size = np.argsort(decisions(scores), kind="stable"), 1 + len(x) // PROBES
    batches = [by_class[rows] for rows in chunks(len(x), size)]
    for rows in [*batches, *(batch[:1] for batch in batches), by_class[-1:]]:
        tolerance = 1e-4 * usual_size(scores) + 1e-6
        if not np.allclose(predictor(x[rows]), scores[rows], 1e-4, tolerance, equal_nan=True):
            raise NotCovered(
                "The predictor gives an input other scores alone than in a batch, or on a "
                "second call. Fit any scaling on the picks, and score without noise."
            )


def _kept(done: Round) -> Round:
    """With a copy, as ``fit`` may return one object again and again."""
    try:
        return done._replace(predictor=copy.deepcopy(done.predictor))
    except (TypeError, RuntimeError, copy.Error):
        return done


def _rule(
    order: Order,
    margin: float,
    counts: Mapping[str, Any],
    growth: float,
    stops: Sequence[int],
    seed: int,
) -> PickRule:
    if order not in get_args(Order):
        raise GenboundsError(f"order is {order!r}. Use one of: {', '.join(get_args(Order))}.")
    for name, count in [*counts.items(), *(("stops", stop) for stop in stops)]:
        if not (isinstance(count, int | np.integer) and count >= 1):
            raise GenboundsError(f"{name} has {count!r}, and takes whole numbers from 1.")
    if not (0 <= margin < math.inf and 0 < growth < math.inf):
        raise GenboundsError("margin must not be negative, and growth must be positive.")
    declared = tuple(sorted(set(map(int, stops))))
    return PickRule(
        order, margin, int(counts["first"]), growth, int(counts["max_picks"]), declared, seed
    )


@isolated()
def pick_to_learn(
    fit: Callable[[Any, Any], Any],
    x: Any,
    y: Any = None,
    delta: float = 0.035,
    *,
    order: Order = PickRule.order,
    margin: float = PickRule.margin,
    first: int = PickRule.first,
    growth: float = PickRule.growth,
    max_picks: int = PickRule.max_picks,
    stops: Sequence[int] = (),
    candidates: int = 1,
    test: Any = None,
    seed: int = 0,
) -> Certificate:
    """Learn from few picked examples, and certify the deterministic predictor that results.

    ``x`` and ``y`` must be independent draws. Nothing that ``fit`` uses besides its arguments, such
    as a scaling or a trained model, may depend on them, and its predictors must remember no input.

    Args:
        fit: Called in each round with the inputs and labels of all picks so far, as tensors if
            ``x`` is from torch. It returns a module, a function, or an object with
            ``decision_function``, ``predict_proba`` or ``predict``, as scikit-learn's ``fit`` does.
            That gives a score for each class, one score whose sign tells two classes apart, or
            class numbers as integers.
        x: The inputs, or a Dataset or DataLoader.
        y: Their class numbers 0, 1, and so on, unless ``x`` has them.
        delta: The failure probability.
        order: Which bad examples come first: ``worst``, ``nearest`` to being right, or ``random``.
            With noisy labels, use ``nearest``.
        margin: An example is bad, and may be picked, unless its margin is above this.
        first: The examples of each class that are picked to begin with.
        growth: Each round adds this share of the picks so far, and at least one.
        max_picks: The rounds end here, or when no example is bad.
        stops: The numbers of picks at which to consider stopping, in place of ``max_picks``. By
            default every round is considered. Either way the choice is paid for.
        candidates: To quote the best of several calls, give their number to each.
        test: A pair of inputs and labels, a Dataset or a DataLoader, for ``terms["test_error"]``.
        seed: Of the order among ties, and of the global generators in each call of ``fit``.

    Returns:
        Campi and Garatti's bound, about the class with the highest score. Its ``sample()`` is what
        ``fit`` returned in the certified round.

    Raises:
        NotCovered: If a predictor mixes the examples of a batch, or is random.
        GenboundsError: If an argument is wrong.
    """
    if not (0 < delta < 1 and callable(fit)):
        raise GenboundsError("delta must lie strictly between 0 and 1, and fit be a function.")
    counts = {"first": first, "max_picks": max_picks, "candidates": candidates}
    rule, examples = _rule(order, margin, counts, growth, stops, seed), as_examples(x, y)
    held_out, n = None if test is None else as_examples(test), len(examples.y)
    if not (present := np.bincount(examples.y)).all() and len(present) > 2:
        raise GenboundsError(f"y has no example of the class {present.argmin()}. Number them anew.")
    claim = CountClaim(delta, int(candidates), max(2, len(present)))
    convert = torch.tensor if isinstance(x, (torch.Tensor, *SOURCES)) else np.array
    learner, scores = _Learner(fit, convert, claim.classes, seed), _Scores(examples.x)
    curve, best, best_bound = [], None, math.inf
    with Progress("genbounds, picks", 0, None, "round") as progress:
        for done in rounds(learner, scores, examples, rule, settle=False):
            curve.append([len(done.picks), done.errors])
            progress.finished(done.number, f"{len(done.picks):,} picks, {done.errors:,} errors")
            may_win = done.is_candidate and (best is None or done.compressed < best.compressed)
            if may_win and (bound := done.nominal_bound(rule, n)) < best_bound:
                best, best_bound, best_scores = _kept(done), bound, scores.latest.copy()
            if best and done.is_candidate and len(done.following) >= best.compressed:
                break
    assert best is not None
    note = (
        ""
        if np.array_equal(best.predictor(examples.x), best_scores, equal_nan=True)
        else OVERWRITTEN
    )
    best = _kept(done) if note and best.number != done.number else best
    assert isinstance(best.predictor, _Fitted)
    best_scores = scores.latest if note else best_scores
    _check_rows_apart(best.predictor, examples.x, best_scores)
    wrong = held_out and float((decisions(best.predictor(held_out.x)) != held_out.y).mean())
    found = Counts(n, best.errors, wrong, len(best.picks), rule.nats(best.number))
    cautions = [*repeat_cautions(examples.x, {}), *best.predictor.cautions(examples.x, best_scores)]
    warn_of(cautions)
    terms = terms_of(replace(counted_row(found, claim), note=note), cautions)
    entries = ({"picks": best.picks, "curve": np.array(curve)}, {"round": best.number})
    certified = _Compressed(
        best.predictor, examples, asdict(claim) | {"rule": asdict(rule)}, entries
    )
    return Certificate(terms["certificate"], terms["confidence"], terms, _certified=certified)
