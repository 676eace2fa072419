"""Turn what a user's predictor answers into the outputs that a risk takes."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from torch import nn

from genbounds.api.labels import are_class_numbers
from genbounds.certificates.method import unsuited
from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.networks.calling import call
from genbounds.networks.inputs import as_input
from genbounds.task.risks import Risk, TopK

SCORES = ("decision_function", "predict_proba", "predict")
ROUNDED = 0.02  # Probabilities that were saved with two decimals miss the sum 1 by about this.
LEAST = 1e-300


def method_for(risk: Risk, model: Any, prefers_scores: bool = False) -> Any:
    """Return the method that gives what the risk needs, or else the model itself."""
    if risk.takes_probabilities:
        names: Sequence[str] = ("predict_proba", "predict")
    else:
        wants_scores = isinstance(risk, TopK) or (prefers_scores and risk.is_ranking)
        names = SCORES if wants_scores else ("predict",)
    return next((getattr(model, name) for name in names if hasattr(model, name)), model)


def check_activation(module: nn.Module, x: Array, risk: Risk) -> None:
    logits, activation = call(module.eval(), as_input(module, x[:2]))
    if reason := unsuited(activation, logits.shape[1], risk):
        raise NotCovered(f"No theorem covers the predictor: {reason}")


def as_logits(probabilities: Array) -> Array:
    """A single column is the probability of the second of two classes."""
    p = probabilities.astype(float)
    p = np.hstack([1 - p, p]) if p.shape[1] == 1 else p
    if (is_wrong := (p < 0).any(axis=1) | (np.abs(p.sum(axis=1) - 1) > ROUNDED)).any():
        raise GenboundsError(
            f"This risk needs probabilities, and one answer is {probabilities[is_wrong][0]}. Give "
            "one for each class, which sum to 1. For logits, apply a softmax."
        )
    return np.asarray(np.log(np.maximum(p, LEAST)))


def are_labels(answers: Array, risk: Risk) -> bool:
    """Tell whether answers, with one row for each input, name a class and are no scores."""
    if answers.dtype.kind not in "biuf":
        return True
    if risk.keeps_activation and not risk.target_range:  # It is a user's own loss for classes.
        return answers.shape[1] == 1 and are_class_numbers(answers)
    return answers.shape[1] == 1 and risk.is_ranking


def could_be_class(answer: Any, are_words: bool) -> bool:
    is_number = isinstance(answer, int | float) and answer >= 0 and float(answer).is_integer()
    return isinstance(answer, str) if are_words else is_number


def _one_hot(answers: Array, names: Sequence[Hashable]) -> Array:
    """A last column stands for any answer that is no known class."""
    numbers, given = {name: k for k, name in enumerate(names)}, answers[:, 0].tolist()
    has_words = any(isinstance(name, str) for name in names)
    for answer in set(given) - numbers.keys():
        if not could_be_class(answer, has_words):
            raise GenboundsError(
                f"A prediction is {answer!r}, and a label is {names[0]!r}. With one answer for "
                "each input, give a class as the labels spell it. For a score, give "
                "score > threshold."
            )
    return np.eye(len(names) + 1)[[numbers.get(answer, -1) for answer in given]]


def require_known(answers: Array, names: Sequence[Hashable], what: str) -> None:
    """Refuse an answer that is no class, where counting it as an error would not be safe."""
    if unknown := set(answers[:, 0].tolist()) - set(names):
        raise GenboundsError(
            f"{what} is {min(unknown, key=str)!r}, which is no label. Spell it as y does or, if it "
            "is another class, list them all as classes=."
        )


def as_outputs(answers: Array, risk: Risk, names: Sequence[Hashable]) -> Array:
    """``names`` are the classes, in the order of their numbers and of any scores."""
    if are_labels(answers, risk):
        if answers.shape[1] != 1 or risk.target_range or risk.takes_probabilities:
            raise GenboundsError(f"{risk} needs numbers, and a prediction is {answers[0]}.")
        if not risk.keeps_activation:
            return _one_hot(answers, names)
        if isinstance(names, range) and answers.dtype.kind in "biuf":
            return answers.astype(np.int64)
        require_known(answers, names, "A prediction")
        return np.asarray(_one_hot(answers, names).argmax(axis=1)[:, None])
    return as_logits(answers) if risk.takes_probabilities else answers.astype(float)
