"""Evaluate the complexity measures of a torch model in one call."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from typing import Any

import pandas as pd
from torch import nn

from genbounds.api.examples import as_examples, count_outputs
from genbounds.api.isolation import isolated
from genbounds.core.errors import GenboundsError, suggestion
from genbounds.measures.complexity.catalogue import FORMULAS, GROUPS, module_of
from genbounds.measures.complexity.rows import MeasureRow, measure_rows
from genbounds.measures.complexity.subject import subject_of
from genbounds.measures.measurement import measure
from genbounds.measures.own import OwnMeasure, named_arguments
from genbounds.measures.settings import MeasureSettings, usual_loss
from genbounds.networks.importing import InitialWeights, import_checkpoint
from genbounds.networks.provenance import check_own_memory
from genbounds.training.recipe import LossName

DEFAULTS = MeasureSettings()


def _name(chosen: str | Callable[..., Any]) -> str:
    if isinstance(chosen, str):
        if chosen not in FORMULAS:
            raise GenboundsError(
                f"The measure {chosen!r} is unknown. {suggestion(chosen, FORMULAS)}"
            )
        return chosen
    named_arguments(chosen, name := getattr(chosen, "__name__", repr(chosen)))
    return name


@isolated()
def complexity_measures(
    model: nn.Module,
    initial: InitialWeights,
    x: Any,
    y: Any = None,
    *,
    measures: Sequence[str | Callable[..., Any]] | None = None,
    loss: LossName | None = None,
    delta: float = DEFAULTS.delta,
    examples: int = DEFAULTS.examples,
    seed: int = DEFAULTS.seed,
) -> pd.DataFrame:
    """Evaluate complexity measures on a trained model. None of them is a bound on its error.

    Args:
        model: The trained module, which gives logits. It is left as it is, and a copy runs on the
            same device.
        initial: The model before training: a module, a ``state_dict`` or the path of one. With
            None, the measures that need it say so.
        x: The training inputs in the shape that the model takes, or a Dataset or DataLoader.
        y: Their class numbers 0, 1, and so on, unless ``x`` has them.
        measures: Names of built-in measures and your own functions, as in a config. By
            default all built-in ones.
        loss: The training loss, by its name in a config. By default ``softmax_ce``, or
            ``logistic`` for a model with one output.
        delta: The δ in the PAC-Bayesian and sharpness measures.
        examples: The most training examples that sharpness and curvature look at.
        seed: The seed of all random draws.

    Returns:
        A row for each measure, with ``measure``, ``value`` and ``note``. Where a measure is not
        defined, it has no value, and its note says why.

    Raises:
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    chosen = [measures] if isinstance(measures, str) else FORMULAS if measures is None else measures
    names = list(map(_name, chosen))
    sample = as_examples(x, y)
    checkpoint, _ = import_checkpoint(model, sample.x, initial)
    check_own_memory(model, initial)
    usual = usual_loss(count_outputs(checkpoint.network.predictor(), sample))
    settings = MeasureSettings.from_keywords(
        loss=loss or usual, seed=seed, delta=delta, examples=examples
    )
    if (settings.loss == "logistic") != (usual == "logistic"):
        raise GenboundsError(
            f"The loss {loss!r} does not fit. Use logistic for a model with one output, and "
            "softmax_ce, sigmoid_ce, squared or bounded_ce for any other."
        )
    # The measures sum in float64, which Apple's GPUs lack.
    device = next(model.parameters()).device
    subject = subject_of(
        checkpoint, sample, settings, "cpu" if device.type == "mps" else str(device)
    )
    measured = cache(partial(measure, checkpoint, sample))
    rows: list[MeasureRow] = []
    for name, given in zip(names, chosen, strict=True):
        if isinstance(given, str):
            group = next(group for group in GROUPS if name in GROUPS[group])
            rows += measure_rows({name: import_module(module_of(group)).MEASURES[name]}, subject)
        else:
            own = OwnMeasure(name, given, checkpoint, lambda: sample, settings)
            rows += own.measure_rows(measured(), settings.seed)
    return pd.DataFrame(rows, columns=list(MeasureRow.__annotations__)).astype({"value": float})
