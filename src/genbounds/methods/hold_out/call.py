"""The hold-out bound of any classifier, in one call."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from torch import nn

from genbounds.api.certificate import Certificate
from genbounds.api.examples import PROBE_ROWS, as_examples, count_classes, is_from_torch
from genbounds.api.isolation import isolated
from genbounds.api.procedure import certificate_of, takes
from genbounds.api.tasks import rounds_to_ties, task_of, trained_on, with_model
from genbounds.certificates.method import Fit
from genbounds.certificates.rescoring import check_predictor, scored_alone
from genbounds.core.arrays import Array, chunks
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.repeats import Repeats
from genbounds.core.torch_state import draws_numbers
from genbounds.methods.hold_out.method import HoldOut
from genbounds.networks.inputs import as_given
from genbounds.networks.modules import as_array, predict
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Task


@dataclass(frozen=True)
class _Function(Fit):
    """A predictor that can only be called. It gives scores or a class number."""

    function: Callable[[Any], Any]
    takes_tensors: bool
    classes: int
    """There are at least so many, where it gives their numbers."""

    def outputs(self, x: Array, any_class: bool = True) -> Array:
        """It gets one input at a time, as nothing shows what the rows of a batch would share."""
        inputs = (as_given(x[row], self.takes_tensors) for row in chunks(len(x), 1))
        rows = [as_array(self.function(one)).ravel() for one in inputs]
        if any(row.size != rows[0].size or row.dtype.kind not in "biuf" for row in rows):
            raise GenboundsError("The model must give scores or a class number for each input.")
        if rows[0].size > 1:
            return np.stack(rows)
        labels = np.concatenate(rows).astype(float)
        if not (labels.size and np.all((labels >= 0) & (labels == labels.round()))):
            raise GenboundsError(
                "With one number for each input, the model must give a class number 0, 1, and so "
                "on. For a score, return score > threshold."
            )
        classes = max(self.classes, labels.max() + 1) if any_class else self.classes
        return np.asarray(labels[:, None] == np.arange(classes), float)

    def outputs_alone(self, x: Array, seed: int) -> Array:
        return scored_alone(partial(self.outputs, any_class=False), x, seed)

    def check(self, task: Task) -> Iterator[str]:
        try:
            check_predictor(partial(self.outputs, any_class=False), task.test.x, "model", False)
        except NotCovered as reason:
            yield str(reason)

    def draw(self) -> Any:
        return self.function


def _with_predictor(task: Task, model: Any, takes_tensors: bool) -> Task:
    classes, x = max(2, int(task.test.y.max()) + 1), task.test.x
    if isinstance(model, nn.Module):
        task = with_model(task, model)
        assert task.network is not None
        if not rounds_to_ties(task):
            return task
        # The user's predictions come from the rounded scores, so those are certified.
        rounded = partial(predict, task.network.module(), drop_activation=False)
        return replace(task, auxiliary=_Function(rounded, True, classes))
    if not callable(function := getattr(model, "predict", model)):
        raise GenboundsError("The model must be a module or a function, or have predict.")
    given = _Function(function, takes_tensors, classes)
    count_classes(given.outputs, task.test)
    is_random = draws_numbers(lambda: given.outputs(x[:PROBE_ROWS]))
    return replace(task, auxiliary=given, is_random=is_random)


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
    repeats: Repeats | None = None,
    seed: int = 0,
    **settings: Any,
) -> Certificate:
    """Bound the error of a fixed classifier by its errors on examples that it never saw.

    ``x`` and ``y`` must be independent draws that played no part in training or choosing it.

    Args:
        model: A module that gives logits, an object with ``predict``, or a function. The last two
            get batches of one input, and give a row of scores or a class number.
        x: The held-out inputs, or a Dataset or DataLoader.
        train_data: The inputs that the model was trained on, which must not be those in ``x``.
        seed: The seed of any noise that the model draws from a global generator.

    Returns:
        Clopper and Pearson's bound, about ``model`` itself.

    Raises:
        NotCovered: If an answer depends on other inputs than its own, or the model has seen ``x``.
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    method, test = HoldOut.from_keywords(delta=delta, **settings), as_examples(x, y)
    training_sets = trained_on(train_data, "train_data", "model", test)
    task = task_of(
        test, is_held_out=True, training_sets=training_sets, risk=risk, repeats=repeats, seed=seed
    )
    return certificate_of(method, _with_predictor(task, model, is_from_torch(x)))
