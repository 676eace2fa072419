"""Margin bounds of a torch model, in one call."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, get_args

import pandas as pd
from torch import nn

from genbounds.api.examples import count_classes
from genbounds.api.isolation import isolated
from genbounds.api.premises import SAY_PRETRAINED, given
from genbounds.certificates.premises import guaranteed
from genbounds.certificates.trained import signs_of_training
from genbounds.core.errors import GenboundsError
from genbounds.core.margins import error_rate
from genbounds.core.repeats import Repeats
from genbounds.measures.bounds import BoundSettings, MarginRule, Measure, bound_rows
from genbounds.measures.measurement import measure
from genbounds.measures.own import OwnMeasure
from genbounds.measures.terms import MEASURES
from genbounds.networks.importing import InitialWeights, import_checkpoint
from genbounds.networks.provenance import check_moved, check_own_memory

# Spelled out, so that a new measure adds no row to what a user's script gets.
DEFAULT_BOUNDS = (
    "bartlett17",
    "neyshabur18",
    "neyshabur19",
    "golowich18",
    "path_norm",
    "parameter_count",
    "vc_dimension",
)


@isolated()
def margin_bounds(
    model: nn.Module,
    initial: InitialWeights,
    x: Any,
    y: Any = None,
    *,
    bounds: Sequence[str | Callable[..., Any]] = DEFAULT_BOUNDS,
    gamma: float | None = None,
    margin_rules: Sequence[str] | None = None,
    delta: float = 0.05,
    pretrained: bool = False,
    repeats: Repeats | None = None,
    test: Any = None,
) -> pd.DataFrame:
    """Evaluate bounds on a trained model.

    The column ``guarantee`` holds only if the examples are independent draws and ``initial``
    does not depend on them. With evidence against that it is blank, and ``note`` says why.

    Args:
        model: The trained module, which gives logits. It is left as it is.
        initial: The model before training: a module, a ``state_dict`` or the path of one. With
            None, the bounds that need it say so.
        x: The training inputs in the shape that the model takes, or a Dataset or DataLoader.
        y: Their class numbers 0, 1, and so on, unless ``x`` has them.
        bounds: Names of built-in bounds, and your own functions, as in docs/extending.md.
        gamma: The margin for the rule ``target``.
        margin_rules: Any of ``target``, ``median`` and ``best``. By default ``median``, and
            also ``target`` if ``gamma`` is given.
        delta: The failure probability of the column ``guarantee``.
        pretrained: Says that ``initial`` was trained on other examples.
        repeats: What equal inputs are: ``draws``, which count as they are, or ``copies``, of which
            one is kept. By default they count as errors, which is safe for both.
        test: A pair (x, y), a Dataset or a DataLoader, which adds the column ``test_error``.

    Returns:
        A row for each bound and rule, with ``m`` and the columns of ``bounds.csv``. Where a bound
        does not cover the model, its ``note`` says why.

    Raises:
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    rules = margin_rules or (["median"] if gamma is None else ["target", "median"])
    named = [bound for bound in bounds if not callable(bound)]
    for asked, known in ((rules, get_args(MarginRule)), (named, tuple(MEASURES))):
        if unknown := [name for name in asked if name not in known]:
            raise GenboundsError(f"{unknown[0]!r} is unknown. Use a list of: {', '.join(known)}.")
    if not 0 < delta < 1 or not (gamma is None or 0 < gamma < math.inf):
        raise GenboundsError("delta must lie strictly between 0 and 1, and gamma be positive.")
    sample, on_test, checked, _ = given(x, y, test, repeats, pretrained)
    checkpoint, unvouched = import_checkpoint(model, sample.shape, initial)
    check_moved(checkpoint)
    check_own_memory(model, initial)
    for examples in (sample, on_test or sample):
        count_classes(checkpoint.network.predictor(), examples)
    if checkpoint.initial and not pretrained:
        prior = checkpoint.network.with_weights(checkpoint.initial)
        checked = replace(
            checked,
            objections=[*checked.objections, *signs_of_training(prior, sample, SAY_PRETRAINED)],
        )
    measurement = measure(checkpoint, sample, on_test)
    # The theorem's reference weights must not depend on the data, as that array might.
    settings = BoundSettings(rules, gamma, None if unvouched else delta)
    rows = []
    for bound in bounds:
        chosen: dict[str, Measure]
        if callable(bound):
            name = getattr(bound, "__name__", repr(bound))
            chosen = {name: OwnMeasure(name, bound, checkpoint, lambda: sample, settings)}
        else:
            chosen = {bound: MEASURES[bound]}
        rows += bound_rows(chosen, measurement, settings)
    concluded = guaranteed(rows, checked, len(sample.y), measurement.test_margins)
    table = pd.DataFrame([{"m": len(sample.y), **row} for row in concluded])
    return table.assign(test_error=error_rate(measurement.test_margins)) if on_test else table
