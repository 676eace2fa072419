"""A user's own bound as a measure: a function of weights, initial weights and margins."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from genbounds.core.arrays import Array, Weights
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.usercode import UserObject, accepted
from genbounds.measures.bounds import BoundRow, BoundSettings, bound_rows
from genbounds.measures.measurement import Measurement
from genbounds.measures.norms import Norms
from genbounds.networks.network import Checkpoint


def _read_only(array: Array) -> Array:
    copy = array.astype(np.float64)
    copy.flags.writeable = False  # the next margin rule must see the same numbers
    return copy


class OwnMeasure:
    scales_with_inputs = False

    def __init__(self, name: str, function: Callable[..., Any], checkpoint: Checkpoint) -> None:
        self._name, self._function, self._checkpoint = name, function, checkpoint
        self.takes_margin = bool(accepted(function, gamma=None))

    @cached_property
    def _final_and_initial(self) -> list[Weights]:
        groups = (self._checkpoint.network.weights, self._checkpoint.initial)
        return [{name: _read_only(array) for name, array in group.items()} for group in groups]

    def term(self, measurement: Measurement, gamma: float) -> float:
        arguments = (*self._final_and_initial, _read_only(measurement.margins))
        value = self._function(*arguments, **accepted(self._function, gamma=gamma))
        if value is None:
            raise NotCovered("the function returned None")
        try:
            return float(value)
        except (TypeError, ValueError) as error:
            message = f"The bound {self._name} must return one number, not {type(value).__name__}."
            raise GenboundsError(message) from error

    def guarantee(self, norms: Norms, gamma: float, margin_error: float, delta: float) -> None:
        return None


def own_bound_rows(
    bound: UserObject,
    checkpoint: Checkpoint,
    measurement: Measurement | None,
    settings: BoundSettings,
) -> list[BoundRow]:
    """For a bound that a config names. A run that diverged gets a single row."""
    if measurement is None:
        settings = replace(settings, rules=["none"])
    with bound.reporting_errors():
        measure = OwnMeasure(bound.object, bound.load(), checkpoint)
        return bound_rows({bound.object: measure}, measurement, settings)
