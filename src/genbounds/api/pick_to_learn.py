"""Pick-to-Learn for any learner, in one call."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, get_args

import numpy as np
import torch

from genbounds.api.certificate import Certificate
from genbounds.api.examples import SOURCES
from genbounds.api.isolation import isolated
from genbounds.api.learner import Fitted, GivenLearner, signs_of_knowing
from genbounds.api.premises import given, require_no
from genbounds.certificates.deterministic import CountClaim, Counts, counted_row
from genbounds.certificates.pick_to_learn.picking import Round, first_picks, rounds
from genbounds.certificates.pick_to_learn.settings import Order, PickRule
from genbounds.certificates.rescoring import check_one_input
from genbounds.certificates.ties import decisions
from genbounds.core.arrays import Array, Examples, Predictor
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.progress import Progress
from genbounds.core.repeats import Repeats
from genbounds.store.blueprint import Entries

OVERWRITTEN = "fit changed its earlier predictors, so only the last round could be certified"


@dataclass(frozen=True)
class _Compressed:
    fitted: Fitted
    scored: Examples
    claim: Mapping[str, Any]
    picked: Entries

    def logits(self, x: Array) -> Array:
        return self.fitted.scores(x)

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
            _check_predictor(predictor, self._x)
        return self.latest


def _check_predictor(predictor: Predictor, x: Array) -> None:
    try:
        check_one_input(predictor, x, in_batches=True)
    except NotCovered as reason:
        raise NotCovered(f"No theorem covers the predictor: {reason}.") from reason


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
    pretrained: bool = False,
    repeats: Repeats | None = None,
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
        pretrained: Says that whatever ``fit`` knows beforehand owes nothing to ``x``.
        repeats: What equal inputs are: ``draws``, which count as they are, or ``copies``, of which
            one is kept. By default they count as errors, which is safe for both.
        test: A pair of inputs and labels, a Dataset or a DataLoader, for ``terms["test_error"]``.
        seed: Of the order among ties, and of the global generators in each call of ``fit``.

    Returns:
        Campi and Garatti's bound, about the class with the highest score and about any ``predict``.
        Its ``sample()`` is what ``fit`` returned in the certified round.

    Raises:
        NotCovered: If a predictor mixes the examples of a batch or is random, or there is evidence
            against a premise.
        GenboundsError: If an argument is wrong.
    """
    if not (0 < delta < 1 and callable(fit)):
        raise GenboundsError("delta must lie strictly between 0 and 1, and fit be a function.")
    counts = {"first": first, "max_picks": max_picks, "candidates": candidates}
    rule = _rule(order, margin, counts, growth, stops, seed)
    data = given(x, y, test, repeats, pretrained)
    require_no(data.checked.objections)
    examples, held_out, repeated, n = (
        data.scored,
        data.test,
        data.checked.repeated,
        len(data.scored.y),
    )
    if not (present := np.bincount(examples.y)).all() and len(present) > 2:
        raise GenboundsError(f"y has no example of the class {present.argmin()}. Number them anew.")
    claim = CountClaim(delta, int(candidates), max(2, len(present)))
    convert = torch.tensor if isinstance(x, (torch.Tensor, *SOURCES)) else np.array
    learner, scores = GivenLearner(fit, convert, claim.classes, seed), _Scores(examples.x)
    knowing = (
        [] if pretrained else [*signs_of_knowing(learner, examples, first_picks(examples.y, rule))]
    )
    curve, best, best_bound = [], None, math.inf
    with Progress("genbounds, picks", 0, None, "round") as progress:
        for done in rounds(learner, scores, examples, rule, settle=False):
            require_no(knowing)  # only now, as a fault of the first predictor would explain it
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
    assert isinstance(best.predictor, Fitted)
    _check_predictor(best.predictor, examples.x)
    wrong = held_out and float((decisions(best.predictor(held_out.x)) != held_out.y).mean())
    found = Counts(n, best.errors, wrong, len(best.picks), rule.nats(best.number))
    terms = data.terms(replace(counted_row(found, claim, len(repeated)), note=note))
    entries = ({"picks": best.picks, "curve": np.array(curve)}, {"round": best.number})
    settings = asdict(claim) | {"rule": asdict(rule)} | data.declared
    certified = _Compressed(best.predictor, examples, settings, entries)
    return Certificate(
        terms["certificate"], terms["confidence"], terms, _certified=certified, _repeated=repeated
    )
