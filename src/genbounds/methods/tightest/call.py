"""The smallest certificate for a deterministic predictor, in one call."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from genbounds.api.certificate import Certificate
from genbounds.api.examples import as_examples
from genbounds.api.isolation import isolated
from genbounds.api.procedure import checked_task, on_device, outcome_on, takes
from genbounds.api.tasks import facts_of, task_of, with_checkpoint
from genbounds.certificates.premises import check_premises
from genbounds.core.errors import NotCovered
from genbounds.core.repeats import Repeats
from genbounds.core.runtime import Runtime
from genbounds.core.streams import stream
from genbounds.methods.tightest.entries import counted, objections, prepared
from genbounds.methods.tightest.method import Entry, Inputs, Tightest, rough_time
from genbounds.methods.tightest.training import batch_size, loss_of
from genbounds.networks.calling import call
from genbounds.networks.inputs import as_input
from genbounds.task.real_risks import OnTargets
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Task

log = logging.getLogger(__name__)

STEP_SECONDS = 1e-3  # A step's optimiser and bookkeeping take about so long.
KERNEL_RATE = 4e10  # A kernel machine does about so many operations in a second.


def _shuffled(task: Task) -> Task:
    """The examples may be sorted, and the first part must be a random one."""
    order, given = stream(task.seed, "tightest").permutation(task.train.draws), task.provenance
    assert given.inputs is not None
    assert given.rows is not None
    rows = task.train.rows_of(order)
    given = replace(given, inputs=given.inputs._replace(scored=rows), rows=given.rows[rows])
    return replace(task, train=task.train.drawn(order), provenance=given)


def _seconds(entries: Sequence[Entry], task: Task, device: str) -> float:
    """Time a step of training, and count the steps."""
    assert task.initial is not None
    module, rows = task.initial.module(device).eval(), len(task.train.y)
    x, y = task.train.take(slice(size := batch_size(rows, task.risk)))
    for _ in range(2):  # The first step loads libraries.
        start, logits = time.perf_counter(), call(module, as_input(module, x)).logits
        loss_of(logits, torch.tensor(y, device=device), task.risk).backward()
        logits.cpu()
    step = time.perf_counter() - start + STEP_SECONDS
    kernel = 2 * rows * min(rows, 4000) * (task.train.flat.shape[1] + 500) / KERNEL_RATE
    return sum(kernel if k.uses_kernel else k.passes * rows / size * step for k in entries)


@takes(Tightest)
@isolated()
def tightest(
    initial: nn.Module,
    x: Any,
    y: Any = None,
    *,
    pretrained: bool = False,
    risk: Risk = ERROR,
    groups: Any = None,
    repeats: Repeats | None = None,
    test: Any = None,
    seed: int = 0,
    device: str = "auto",
    **settings: Any,
) -> Certificate:
    """Try a fixed list of methods, divide δ among them, and return the smallest certificate.

    ``x`` and ``y`` must be independent draws, and ``initial`` must not depend on them. Give the
    inputs unscaled: scales, rates and early stops are chosen on rows that are not counted.

    Args:
        initial: A module that has not seen ``x``. Copies of it are trained.
        x: The inputs in the shape that the module takes, or a Dataset or DataLoader.
        pretrained: Says that ``initial`` was trained on other examples. Its inputs and outputs are
            then not scaled.
        test: A pair (x, y), a Dataset or a DataLoader, for ``terms["test_error"]``.
        seed: The seed of the split and of all training.

    Returns:
        The certificate of a deterministic predictor, which is a trained copy of ``initial`` or a
        kernel machine. ``terms["entry"]`` says which, and ``others`` has the rest of the list.

    Raises:
        NotCovered: If the module is random or mixes inputs, or there is evidence against a premise.
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    method, train = Tightest.from_keywords(**settings), as_examples(x, y, risk, groups)
    task = task_of(
        train, test, risk=risk, groups=groups, repeats=repeats, pretrained=pretrained, seed=seed
    )
    own = task.risk
    has_range = own.target_range and np.isfinite(own.target_range).all()
    if isinstance(own, OnTargets) and has_range and own.scaled is None and not pretrained:
        # A new network's outputs are near 0, and the targets may be anywhere.
        task = replace(task, risk=own.model_copy(update={"scaled": True}))
    task = with_checkpoint(_shuffled(task), initial, None)[0]
    task = replace(task, network=None, initial=task.network)
    facts, are_floats = facts_of(task), task.train.x.dtype.kind == "f"
    assert facts is not None
    checked = checked_task(method, task, lambda task: check_premises(task, task.train))
    inputs = Inputs(task.train.draws, groups is not None, are_floats, are_floats and not pretrained)
    entries, found = method.entries_for(facts, task.risk, inputs), {}
    with on_device(device) as place:
        taken = rough_time(_seconds(entries, task, place))
        log.info(f"tightest tries {len(entries)} methods, in about {taken}.")
        for entry in entries:
            runtime, scored = Runtime(place, label=entry.name), counted(entry, task.train)
            own_task, scaling = prepared(
                entry, task, facts.outputs, inputs.may_scale, pretrained, runtime
            )
            if doubts := objections(entry, own_task, scaling):
                raise NotCovered(" ".join(doubts))
            first = len(task.train.y) - len(scored.y)
            repeated = [row - first for row in checked.repeated if row >= first]
            outcome = outcome_on(
                entry.method, own_task, replace(checked, repeated=repeated), runtime
            )
            stored = entry.stored(seed) | {"classes": max(2, facts.outputs)}
            found[entry.name] = Certificate.of(
                replace(
                    outcome,
                    rows=[{**row, "entry": entry.name} for row in outcome.rows],
                    unscaled=scored,
                    scaling=scaling,
                    settings=stored,
                ),
                x,
            )
    best = found.pop(min(found, key=lambda name: found[name].value))
    return replace(best, others=found)
