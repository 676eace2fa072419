"""A certificate from a certified surrogate and unlabelled inputs, in one call."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from torch import nn

from genbounds.api.certificate import Certificate, outcome_of
from genbounds.api.examples import as_examples, check_groups
from genbounds.api.isolation import isolated
from genbounds.api.procedure import run, takes
from genbounds.api.tasks import rounds_to_ties, task_of, trained_on, with_model
from genbounds.core.arrays import Examples
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.repeats import Repeats
from genbounds.methods.disagreement.method import (
    NO_LABEL,
    Disagreement,
    Surrogate,
    is_about_classes,
)
from genbounds.task.risks import Risk
from genbounds.task.ties import decisions

SURROGATES = ("pick_to_learn", "code_length")


@takes(Disagreement)
@isolated()
def disagreement(
    model: nn.Module,
    surrogate: Certificate,
    unlabelled: Any,
    *,
    train_data: Any = None,
    risk: Risk | None = None,
    groups: Any = None,
    repeats: Repeats | None = None,
    **settings: Any,
) -> Certificate:
    """Bound a trained model's risk by a surrogate's certificate and by how often the two differ.

    The inputs must be independent draws from the distribution of the surrogate's examples, and
    must have played no part in training or choosing either predictor.

    Args:
        model: The trained module, which gives logits. It is left as it is.
        surrogate: A certificate from ``pick_to_learn`` or ``code_length``, whose risk is taken.
        unlabelled: Inputs, as a tensor, an array, a Dataset or a DataLoader. Labels are ignored.
        train_data: The inputs that ``model`` was trained on, if they are not the surrogate's.

    Returns:
        A bound about ``model`` itself. Its confidence is 1 minus ``delta`` and the surrogate's δ.

    Raises:
        NotCovered: If the model is random or mixes inputs, or a predictor has seen the inputs.
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    method = Disagreement.from_keywords(**settings)
    other = outcome_of(surrogate) if isinstance(surrogate, Certificate) else None
    if not other or other.method.key not in SURROGATES or other.unscaled:
        raise GenboundsError(
            "surrogate must be a certificate from pick_to_learn or code_length, as it was returned."
        )
    row, train, own_risk = other.rows[0], other.task.train, other.task.risk
    if risk is not None and (str(risk), risk.scale) != (str(own_risk), own_risk.scale):
        raise GenboundsError(f"risk must be the surrogate's, {own_risk!r}. Leave it out.")
    if (groups is None) != (train.groups is None):
        raise GenboundsError("Give groups to both the surrogate and this call, or to neither.")
    method.require_surrogate(other.method.key, row["delta"], row["candidate_nats"])
    check_groups(unlabelled, None, groups)
    if own_risk.answers == "tokens":
        raise NotCovered("A language model is certified by hold_out_bound, code_length or certify.")
    if (x := other.prepared(unlabelled)).dtype.names and x.dtype != train.x.dtype:
        raise GenboundsError(
            "unlabelled has longer texts than the surrogate had. Pad both to one length, as with "
            'padding="max_length".'
        )
    inputs = Examples(as_examples(x, np.zeros(len(x), int)).x, np.full(len(x), NO_LABEL))
    (of_surrogate,) = trained_on(train.x, "unlabelled", "surrogate", inputs)
    training_sets = [of_surrogate._replace(group_ids=other.task.provenance.group_ids)]
    training_sets += trained_on(train_data, "train_data", "model", inputs)
    task = task_of(
        inputs,
        is_held_out=True,
        training_sets=lambda scored: training_sets,
        risk=own_risk,
        groups=groups,
        repeats=repeats,
    )
    task = with_model(task, model)
    if rounds_to_ties(task):
        raise NotCovered("The model's last activation rounds classes to ties. Let it give logits.")
    if not other.fit.is_unchanged():
        raise NotCovered("The surrogate has changed since it was certified. Certify it again.")
    vouched = list(dict.fromkeys([*task.provenance.vouched, *other.checked.vouched]))
    task = replace(task, provenance=replace(task.provenance, vouched=vouched))
    outputs = other.fit.certified_outputs(task.test.x)
    answers = decisions(outputs) if is_about_classes(own_risk, train.groups) else outputs
    task = replace(task, auxiliary=Surrogate(row, answers, partial(other.entries, row)))
    return Certificate.of(run(method, task, baseline=row["baseline"]), unlabelled)
