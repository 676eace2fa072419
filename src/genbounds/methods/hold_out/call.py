"""The hold-out bound of any predictor, in one call."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from torch import nn

from genbounds.api.certificate import Certificate
from genbounds.api.examples import (
    PROBE_ROWS,
    as_examples,
    as_pair,
    check_groups,
    check_risk,
    is_from_torch,
)
from genbounds.api.isolation import isolated
from genbounds.api.labels import named_classes
from genbounds.api.predictors import are_labels, method_for
from genbounds.api.procedure import certificate_of, takes
from genbounds.api.tasks import (
    rounds_to_ties,
    task_of,
    trained_on,
    with_classes_from_labels,
    with_model,
)
from genbounds.core.arrays import Examples
from genbounds.core.errors import GenboundsError
from genbounds.core.lazy import one_pass
from genbounds.core.repeats import Repeats
from genbounds.core.torch_state import draws_numbers
from genbounds.methods.hold_out.function import Function, Numbers, Rows
from genbounds.methods.hold_out.method import HoldOut
from genbounds.networks.modules import as_array, predict
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Task


def _with_module(task: Task, model: nn.Module) -> Task:
    task = with_model(task, model)
    assert task.network is not None
    if not rounds_to_ties(task):
        return task
    # The user's predictions come from the rounded scores, so those are certified.
    rounded = partial(predict, task.network.module(), drop_activation=False)
    names = range(rounded(task.test.x[:1]).shape[1])
    return replace(task, auxiliary=Function(rounded, Numbers(True), task.risk, names))


def _as_function(
    model: Any, x: Any, y: Any, risk: Risk, classes: Sequence[Hashable] | None
) -> tuple[Function, Examples]:
    """Try the model on an input, to see whether it names a class or gives scores."""
    if not callable(function := method_for(risk, model)):
        raise GenboundsError("The model must be a module or a function, or have predict.")
    takes_tensors, (x, y) = is_from_torch(x), as_pair(x, y, one_pass())
    inputs = Rows(x) if Rows.suit(x) else Numbers(takes_tensors)
    x = inputs.read(x) if Rows.suit(x) else as_examples(x, np.zeros(as_array(y).size, int)).x
    if not len(x):
        raise GenboundsError("x has no rows.")
    try:
        answers = Function(function, inputs).answers(x[:PROBE_ROWS])
    except (RuntimeError, ValueError, IndexError) as error:
        raise GenboundsError(f"The model cannot be applied to x: {error}") from error
    if classes is None and hasattr(model, "classes_"):
        classes = np.asarray(model.classes_).tolist()
    risk = risk.for_labels(as_array(y))
    columns = None if are_labels(answers, risk) else answers.shape[1]
    y, names = named_classes(y, len(x), risk, columns, classes)
    risk = risk.for_outputs(columns or len(names), names)
    return Function(function, inputs, risk, names), Examples(x, y)


@takes(HoldOut)
@isolated()
def hold_out_bound(
    model: Any,
    x: Any,
    y: Any = None,
    delta: float = HoldOut.model_fields["delta"].default,
    *,
    train_data: Any = None,
    risk: Risk = ERROR,
    groups: Any = None,
    repeats: Repeats | None = None,
    classes: Sequence[Hashable] | None = None,
    seed: int = 0,
    **settings: Any,
) -> Certificate:
    """Bound the risk of a fixed predictor by its losses on examples that it never saw.

    ``x`` and ``y`` must be independent draws that played no part in training or choosing it.

    Args:
        model: A module that gives logits, an object with ``predict``, or a function. The last two
            get batches of one input, and give a class, a row of scores, or the probabilities or the
            target that ``risk`` takes. Their labels may be words.
        x: The held-out inputs, or a Dataset or DataLoader. A model that is no module gets the rows
            of a DataFrame or of a list of strings as they are.
        classes: The labels in the order of a function's scores, unless they are 0, 1, and so on.
        train_data: The inputs that the model was trained on, which must not be those in ``x``.
        seed: The seed of any noise that the model draws from a global generator.

    Returns:
        A bound about ``model`` itself. For a count of errors it is Clopper and Pearson's.

    Raises:
        NotCovered: If an answer depends on other inputs than its own, or the model has seen ``x``.
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    method, function = HoldOut.from_keywords(delta=delta, **settings), None
    check_risk(risk)
    check_groups(x, y, groups)
    if isinstance(model, nn.Module):
        if classes is not None:
            raise GenboundsError(
                "A module's classes are the numbers of its outputs. Remove classes."
            )
        test = as_examples(x, y, risk, most=one_pass())
    elif risk.answers == "tokens":
        raise GenboundsError("A language model must be a module, to be shown not to look ahead.")
    else:
        function, test = _as_function(model, x, y, risk, classes)
    read = function.read if function and isinstance(function.inputs, Rows) else None
    task = task_of(
        test,
        is_held_out=True,
        training_sets=partial(trained_on, train_data, "train_data", "model", read=read),
        risk=function.risk if function else risk,
        groups=groups,
        repeats=repeats,
        seed=seed,
    )
    if function is None:
        return certificate_of(method, _with_module(task, model), x)
    is_random = draws_numbers(lambda: function.outputs(test.x[:PROBE_ROWS]))
    if classes is None and not hasattr(model, "classes_") and not isinstance(function.names, range):
        task = with_classes_from_labels(task)
    return certificate_of(method, replace(task, auxiliary=function, is_random=is_random), x)
