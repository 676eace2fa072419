"""Evaluate the margin bounds of a torch model in one call."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from torch import nn

from genbounds.api.examples import as_examples
from genbounds.api.isolation import isolated
from genbounds.api.tasks import task_of, with_checkpoint
from genbounds.certificates.premises import check_premises, guaranteed
from genbounds.core.errors import GenboundsError
from genbounds.core.margins import error_rate
from genbounds.core.repeats import Repeats
from genbounds.measures.bounds import bound_rows
from genbounds.measures.measurement import measure
from genbounds.measures.own import OwnMeasure
from genbounds.measures.settings import BoundSettings, usual_loss
from genbounds.measures.terms import MEASURES
from genbounds.networks.importing import InitialWeights
from genbounds.networks.network import Checkpoint
from genbounds.networks.provenance import check_moved, check_own_memory

DEFAULTS = BoundSettings()


@isolated()
def margin_bounds(
    model: nn.Module,
    initial: InitialWeights,
    x: Any,
    y: Any = None,
    *,
    bounds: Sequence[str | Callable[..., Any]] = tuple(MEASURES),
    gamma: float | None = None,
    margin_rules: Sequence[str] | None = None,
    delta: float = DEFAULTS.delta,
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
        bounds: Names of built-in bounds, and your own functions, as in a config. By
            default all built-in ones.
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
    settings = BoundSettings.from_keywords(margin_rules=rules, gamma=gamma, delta=delta)
    if unknown := [k for k in bounds if not callable(k) and k not in MEASURES]:
        raise GenboundsError(f"{unknown[0]!r} is unknown. Use a list of: {', '.join(MEASURES)}.")
    task = task_of(as_examples(x, y), test, repeats=repeats, pretrained=pretrained)
    task, undeclared = with_checkpoint(task, model, initial)
    assert task.network is not None
    checkpoint = Checkpoint(task.network, task.initial.weights if task.initial else {})
    check_moved(checkpoint)
    check_own_memory(model, initial)
    sample, on_test = task.train, None if test is None else task.test
    checked, predict = check_premises(task, sample), task.network.predictor()
    measurement = measure(checkpoint, sample, on_test)
    loss = usual_loss(predict(sample.x[:1]).shape[1])
    # The theorem's reference weights must not depend on the data, as an undeclared array might.
    settings = settings.model_copy(update={"loss": loss, "with_guarantee": not undeclared})
    rows = []
    for bound in bounds:
        name = getattr(bound, "__name__", str(bound))
        chosen = (
            OwnMeasure(name, bound, checkpoint, lambda: sample, settings)
            if callable(bound)
            else MEASURES[bound]
        )
        rows += bound_rows({name: chosen}, measurement, settings)
    concluded = guaranteed(rows, checked, len(sample.y), measurement.test_margins)
    table = pd.DataFrame([{"m": len(sample.y), **row} for row in concluded])
    return table.assign(test_error=error_rate(measurement.test_margins)) if on_test else table
