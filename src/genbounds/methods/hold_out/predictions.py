"""The hold-out bound from predictions and labels alone, in one call."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from genbounds.api.certificate import Certificate
from genbounds.api.examples import check_risk
from genbounds.api.labels import check_aligned, named_classes
from genbounds.api.predictors import are_labels, as_outputs, could_be_class, require_known
from genbounds.api.procedure import certificate_of, takes
from genbounds.api.tasks import task_of, with_classes_from_labels
from genbounds.certificates.method import Fit
from genbounds.certificates.row import About
from genbounds.core.arrays import Array, Examples
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.repeats import Repeats
from genbounds.methods.hold_out.method import GIVEN, HoldOut
from genbounds.networks.modules import as_array
from genbounds.store.hdf5 import Entries
from genbounds.task.difference import Difference
from genbounds.task.risk import two_columns
from genbounds.task.risks import ERROR, BalancedError, Risk
from genbounds.task.task import Task

NO_MODEL = "This certificate comes from predictions alone, and holds no model."


@dataclass(frozen=True)
class Given(Fit):
    """The row numbers stand in for the inputs."""

    about: ClassVar[About] = GIVEN
    given: Array

    def blocks_alone(self, x: Array, seed: int) -> list[tuple[Array, Array]]:
        return [(np.arange(len(self.given)), self.given)]

    def check(self, task: Task) -> Iterator[str]:
        return iter(())

    def read(self, x: Any) -> Array:
        raise GenboundsError(NO_MODEL)

    def draw(self) -> Any:
        raise GenboundsError(NO_MODEL)

    def entries(self) -> Entries:
        return Entries({"outputs": self.given})


def _answers(predictions: Any, name: str) -> Array:
    answers = as_array(predictions.to_numpy() if hasattr(predictions, "iloc") else predictions)
    if answers.ndim not in (1, 2) or not answers.size:
        raise GenboundsError(
            f"{name} needs a row for each example, and has the shape {answers.shape}."
        )
    if answers.dtype.kind == "O" and all(isinstance(k, int | float) for k in answers.flat):
        answers = np.array(answers.tolist())
    return answers.reshape(len(answers), -1)


def _score_names(predictions: Any, y: Any) -> list[Hashable] | None:
    """The columns of a table name its classes, if they include every label."""
    labels = {str(label): label for label in as_array(y).ravel().tolist()}
    # A table that was read from a file has its numbers as text.
    columns = [labels.get(str(name), name) for name in getattr(predictions, "columns", ())]
    return columns if columns[1:] and set(labels.values()) <= set(columns) else None


def _answered(answers: Array, y: Any) -> set[Hashable]:
    """A class may be predicted, and yet occur in no label."""
    are_words = as_array(y).dtype.kind not in "biuf"
    return {answer for answer in answers[:, 0].tolist() if could_be_class(answer, are_words)}


def _side_by_side(first: Array, second: Array, risk: Risk) -> Array:
    both = [k if risk.keeps_activation else two_columns(k) for k in (first, second)]
    width = max(k.shape[1] for k in both)
    if not risk.is_ranking:
        if first.dtype != second.dtype or both[0].shape != both[1].shape:
            raise GenboundsError("predictions and against must be of one kind and shape.")
        return np.stack(both, axis=2)
    padded = (np.pad(k, [(0, 0), (0, width - k.shape[1])], constant_values=-np.inf) for k in both)
    return np.stack(list(padded), axis=2)


@takes(HoldOut)
def prediction_bound(
    predictions: Any,
    y: Any,
    against: Any = None,
    *,
    risk: Risk = ERROR,
    groups: Any = None,
    repeats: Repeats | None = None,
    classes: Sequence[Hashable] | None = None,
    **settings: Any,
) -> Certificate:
    """Bound the risk of whatever made these predictions, or by how much it exceeds another's.

    The rows must be independent draws that played no part in training or choosing the model, and
    each prediction must come from its own input alone. Without the inputs, nothing can check that.

    Args:
        predictions: For each example a class, a row of scores, or the probabilities or the target
            that ``risk`` takes. Arrays, lists and pandas objects will do, and classes may be words.
        y: The true labels, as numbers or words, or the real targets.
        against: Another model's predictions for the same rows. The bound is then on the first
            model's risk less this one's, and a value below 0 certifies a gain.
        classes: All classes, in the order of any scores. By default those are 0, 1, and so on, or a
            table's columns, and without scores they are the ones that occur.

    Returns:
        The hold-out bound. It can be saved and audited, and it has no model to predict with.

    Raises:
        NotCovered: If no theorem here covers the risk.
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    method, given = HoldOut.from_keywords(**settings), {"predictions": predictions}
    check_risk(risk)
    if risk.answers == "tokens":
        raise GenboundsError("A language model must be run, to show that it does not look ahead.")
    check_aligned(predictions=predictions, y=y, against=against, groups=groups)
    if repeats == "copies":
        raise GenboundsError("Copies cannot be found without inputs. Drop them, or give groups.")
    given |= {} if against is None else {"against": against}
    answers = {name: _answers(one, name) for name, one in given.items()}
    risk = risk.for_labels(as_array(y))
    scored = [name for name, one in answers.items() if not are_labels(one, risk)]
    named = [classes if classes is not None else _score_names(given[name], y) for name in scored]
    widths, count = {answers[name].shape[1] for name in scored}, len(answers["predictions"])
    if len(answers.get("against", answers["predictions"])) != count:
        raise GenboundsError("predictions and against must have the same rows.")
    if (
        len({max(2, k) for k in widths}) > 1
        or len({tuple(() if k is None else k) for k in named}) > 1
    ):
        raise GenboundsError("predictions and against must score the same classes, in one order.")
    columns, known = max(widths, default=None), next(iter(named), classes)
    answered = _answered(answers["predictions"], y) if isinstance(risk, BalancedError) else ()
    labels = set(as_array(y).ravel().tolist())
    y, names = named_classes(y, count, risk, columns, known, answered)
    risk = risk.for_outputs(columns or len(names), names)
    outputs = [as_outputs(one, risk, names) for one in answers.values()]
    if against is not None:
        if risk.needs_hold_out:
            raise NotCovered(f"{risk} is no mean over all rows, so no theorem covers a difference.")
        if "against" not in scored:  # A misspelt class would make the other model look bad.
            is_listed = known is not None or columns
            require_known(answers["against"], names if is_listed else [*labels], "One of against")
        outputs = [_side_by_side(outputs[0], outputs[1], risk)]
        risk = Difference(of=risk, group_cap=risk.group_cap)
    rows = Examples(np.arange(count)[:, None], y)
    task = task_of(rows, is_held_out=True, risk=risk, groups=groups, repeats=repeats)
    task = with_classes_from_labels(task) if columns is None and known is None else task
    return certificate_of(method, replace(task, auxiliary=Given(outputs[0])), None)
