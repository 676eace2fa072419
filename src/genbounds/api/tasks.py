"""Build a task from the arguments of a Python call."""

import hashlib
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import numpy as np
from torch import nn

from genbounds.api import padding
from genbounds.api.examples import (
    PROBE_ROWS,
    as_examples,
    as_inputs,
    check_groups,
    count_outputs,
    has_rows,
)
from genbounds.api.labels import as_column
from genbounds.api.tokens import as_token_rows, check_documents, check_no_windows
from genbounds.certificates.premises import vouched
from genbounds.certificates.rescoring import draws_noise
from genbounds.core.arrays import NO_EXAMPLES, Array, Examples, as_numbers
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.groups import numbered
from genbounds.core.lazy import is_lazy, one_pass
from genbounds.core.repeats import COPIES_IN_GROUPS, Repeats
from genbounds.networks.calling import call
from genbounds.networks.facts import ModelFacts, chain_facts
from genbounds.networks.importing import (
    GivenModule,
    InitialWeights,
    import_checkpoint,
    import_network,
)
from genbounds.networks.inputs import as_input, usage_of
from genbounds.networks.inspection import stochastic_names
from genbounds.networks.layers import parameter_names
from genbounds.networks.modules import predict
from genbounds.networks.network import Network
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Provenance, RawInputs, Task, TrainedOn

SAY_PRETRAINED = "pass pretrained=True"


def apart_from_groups(given: Any) -> tuple[Any, Any]:
    """Other data may come as (x, y, groups)."""
    if not (isinstance(given, tuple) and len(given) == 3):
        return given, None
    check_groups(*given)
    return given[:2], given[2]


def trained_on(
    given: Any, argument: str, who: str, like: Examples, read: Callable[[Any], Array] | None = None
) -> list[TrainedOn]:
    """Read the argument, if it was given, that holds what a prior or a model was trained on."""
    if given is None:
        return []
    inputs, groups = apart_from_groups(given)
    are_tokens = like.y.ndim > 1
    read = read or partial(as_inputs, most=None if are_tokens else one_pass())
    x = read(inputs[0] if isinstance(inputs, tuple) and len(inputs) == 2 else inputs)
    x = padding.like(as_token_rows(x) if are_tokens else x, like.x, are_tokens)
    _require_alike(x, like.x, argument)
    ids = frozenset(() if groups is None else as_column(groups, len(x), f"{argument}'s groups"))
    remedy = f"Split the data by position before training the {who}."
    return [TrainedOn(as_numbers(x), who, remedy, group_ids=ids)]


def _require_alike(x: Array, like: Array, argument: str) -> None:
    has_parts = has_rows(x) and x.dtype.names == like.dtype.names
    if not has_parts or as_numbers(x[:1]).size != as_numbers(like[:1]).size:
        raise GenboundsError(f"{argument} must hold inputs like those in x, one for each example.")


def _without_copies(examples: Examples) -> Array:
    """Only exact copies go, as dropping a row that merely rounds alike would bias the sample."""
    if is_lazy(examples.x):
        digests = [hashlib.sha1((row + 0).tobytes()).hexdigest() for row in examples.flat]
        return np.sort(np.unique(digests, return_index=True)[1])
    return np.sort(np.unique(examples.flat + 0, axis=0, return_index=True)[1])


def _grouped(examples: Examples, groups: Any, name: str) -> tuple[Examples, frozenset[Hashable]]:
    if groups is None:
        return examples, frozenset()
    ids = as_column(groups, len(examples.y), name)
    return replace(examples, groups=numbered(ids)), frozenset(ids)


def _test_set(test: Any, scored: Examples, ids: frozenset[Hashable], risk: Risk) -> Examples:
    if test is None:
        return NO_EXAMPLES
    test, groups = apart_from_groups(test)
    if (groups is None) != (scored.groups is None):
        raise GenboundsError("With groups, and only then, give test as (x, y, groups).")
    most = one_pass() if is_lazy(scored.x) else None
    tested, test_ids = _grouped(as_examples(test, None, risk, most=most), groups, "test's groups")
    if scored.x.dtype.names or tested.x.dtype.names:
        _require_alike(padding.like(tested.x, scored.x), scored.x, "test")
    _require_apart(ids, test_ids, "test set")
    return tested


def _require_apart(ids: frozenset[Hashable], others: frozenset[Hashable], where: str) -> None:
    if shared := ids & others:
        raise NotCovered(
            f"{len(shared):,} of the scored groups, such as {min(shared, key=str)!r}, are in the "
            f"{where} too. Split the data by whole groups."
        )


def task_of(
    scored: Examples,
    test: Any = None,
    *,
    is_held_out: bool = False,
    training_sets: Callable[[Examples], Sequence[TrainedOn]] = lambda scored: (),
    risk: Risk = ERROR,
    groups: Any = None,
    repeats: Repeats | None = None,
    pretrained: bool = False,
    if_trained: str = SAY_PRETRAINED,
    seed: int = 0,
) -> Task:
    """Start a task that has examples, and no network yet.

    ``training_sets`` reads those in the form of the scored examples, once that is settled.
    """
    if repeats not in (None, *get_args(Repeats)):
        raise GenboundsError(f"repeats is {repeats!r}. Use draws or copies, or leave it out.")
    if not isinstance(pretrained, bool | np.bool_):
        raise GenboundsError(f"pretrained is {pretrained!r}. Use True or False.")
    risk = risk.for_labels(scored.y)
    scored, ids = _grouped(scored, groups, "groups")
    tested = _test_set(test, scored, ids, risk)
    if risk.answers == "tokens" and repeats != "draws":
        check_no_windows(scored, risk)
    if len(tested.y):
        tested = padding.widened(tested, scored)
        scored = padding.widened(scored, tested)
    if groups is not None and repeats == "copies":
        raise GenboundsError(COPIES_IN_GROUPS)
    for source in (sources := training_sets(scored)):
        if source.group_ids and groups is None:
            raise GenboundsError(
                f"The {source.who}'s training set has groups. Give those of x too."
            )
        _require_apart(ids, source.group_ids, f"{source.who}'s training set")
    rows = np.arange(len(scored.y))
    if repeats == "copies":
        # Dropping the twins that lie in another part would favour the rows without copies.
        scored = scored.take(rows := _without_copies(scored))
        tested = tested.take(_without_copies(tested)) if len(tested.y) else tested
    for grouped in (k.groups for k in (scored, tested) if k.groups is not None):
        risk.check_group(int(np.bincount(grouped).max()))
    remedy = "" if pretrained or sources else if_trained
    others = [tested.flat] * bool(len(tested.y))
    inputs = RawInputs(scored.flat, others=others, trained_on=sources, groups=scored.groups)
    words = vouched(repeats, pretrained=pretrained)
    provenance = Provenance(inputs, repeats, words, True, remedy, ids, rows)
    train, tested = (NO_EXAMPLES, scored) if is_held_out else (scored, tested)
    return Task(train=train, test=tested, risk=risk, seed=seed, provenance=provenance)


def with_classes_from_labels(task: Task) -> Task:
    """A mean over the classes misses any that no label shows, so the row's premises say so."""
    words = [*task.provenance.vouched, *vouched(None, classes=bool(task.risk.by_class))]
    return replace(task, provenance=replace(task.provenance, vouched=words))


def _inputs(task: Task) -> Array:
    return task.train.x if len(task.train.y) else task.test.x


def with_networks(task: Task, network: Network | None, initial: Network | None) -> Task:
    """Add the trained network or the initial one or both, once they are seen to fit the labels."""
    some = network or initial
    assert some is not None
    parts = [part for part in (task.train, task.test) if len(part.y)]
    if task.risk.answers == "tokens":
        check_documents(module := some.module(), parts[0], task.risk)
        outputs = usage_of(module).vocabulary
        if (largest := max(part.x.max() for part in parts)) >= outputs:
            raise GenboundsError(f"x has the token {largest}, and the model knows {outputs:,}.")
        count_outputs(some.predictor(), Examples(parts[0].x[:1], np.zeros(1, int)))
    else:
        outputs = max(count_outputs(some.predictor(), part) for part in parts)
    risk, is_random = task.risk.for_outputs(outputs), draws_noise(some, _inputs(task))
    return replace(task, risk=risk, network=network, initial=initial, is_random=is_random)


def with_model(task: Task, model: nn.Module) -> Task:
    return with_networks(task, import_network(model, _inputs(task), task.risk.answers), None)


def with_checkpoint(task: Task, model: nn.Module, initial: InitialWeights) -> tuple[Task, str]:
    """Add both networks. Also name any array outside the weights that may have seen the data."""
    checkpoint, undeclared = import_checkpoint(model, _inputs(task), initial, task.risk.answers)
    network, start = checkpoint.network, checkpoint.initial
    task = with_networks(task, network, network.with_weights(start) if start else None)
    with suppress(NotCovered):
        if is_lazy(_inputs(task)):  # The fast routes for chains hold all their inputs.
            return task, undeclared
        if (x := _inputs(task)).dtype.kind != "f":
            # Trial inputs are floats near 0, which would hide a cast that changes whole numbers.
            numbers, architecture = as_numbers(x), network.architecture
            extremes = [numbers.max(axis=1).argmax(), numbers.min(axis=1).argmin()]
            assert isinstance(architecture, GivenModule)
            architecture.layers()
            architecture.check_steps(
                network.weights, x[extremes], architecture.steps(network.weights)
            )
        # The fast routes draw every layer, so they are not for one that is frozen at its start.
        frozen = {*parameter_names(network.architecture.layers())}
        frozen -= {*stochastic_names(network.architecture.module())}
        stayed = (np.array_equal(network.weights[k], start.get(k, ())) for k in frozen)
        task = replace(task, is_chain=not (frozen and all(stayed)))
    return task, undeclared


def rounds_to_ties(task: Task) -> bool:
    """Tell whether an output activation rounds away differences that the logits have."""
    assert task.network is not None
    module, x, y = task.network.module().eval(), task.test.x, task.test.y
    if task.is_random or not task.risk.is_ranking:
        return False
    logits, activation = call(module, as_input(module, x[:PROBE_ROWS]))
    if not activation or logits.shape[1] == 1:
        return False
    before, after = (predict(module, x, drop) for drop in (True, False))
    if task.risk != ERROR and y.min() >= 0:
        return not np.array_equal(task.risk.losses(before, y), task.risk.losses(after, y))
    best = slice(1 if task.risk.by_margin else None)
    before, after = (np.argsort(-k, kind="stable")[:, best] for k in (before, after))
    return not np.array_equal(before, after)


def facts_of(task: Task) -> ModelFacts | None:
    """Describe the model as a study's planning would, for a method to refuse it."""
    if (network := task.network or task.initial) is None:
        return None
    module = network.module()
    logits, activation = call(module.eval(), as_input(module, _inputs(task)[:2]))
    return replace(
        chain_facts(network.architecture, 0) if task.is_chain else ModelFacts(0, 0, 0),
        parameters=sum(parameter.numel() for parameter in module.parameters()),
        buffer=next((name for name, _ in module.named_buffers()), ""),
        is_random=task.is_random,
        outputs=logits.shape[1],
        output_activation=activation,
    )
