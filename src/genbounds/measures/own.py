"""A user's own function as a measure. It gets what its parameters name."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from genbounds.core.arrays import Array, Examples, Weights
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.streams import torch_seed
from genbounds.core.usercode import UserObject, accepted
from genbounds.measures.bounds import BoundRow, BoundSettings, bound_rows
from genbounds.measures.complexity.rows import (
    MARGIN_QUANTILE,
    NO_MARGIN,
    MeasureRow,
    MeasureSettings,
    Value,
    measure_rows,
)
from genbounds.measures.measurement import Measurement
from genbounds.measures.norms import NO_INITIAL, Norms
from genbounds.measures.signature import named_arguments
from genbounds.networks.network import Checkpoint

if TYPE_CHECKING:
    from torch import Tensor


def _read_only(array: Array) -> Array:
    copy = array.astype(np.float64)
    copy.flags.writeable = False  # the next margin rule must see the same numbers
    return copy


class OwnMeasure:
    scales_with_inputs = False

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        checkpoint: Checkpoint,
        sample: Callable[[], Examples],
        settings: BoundSettings,
    ) -> None:
        """``sample`` is called only if the function asks for examples."""
        self._name, self._function, self._checkpoint = name, function, checkpoint
        self._sample, self._settings = sample, settings
        self._names = named_arguments(function, name)
        self.takes_margin = bool(accepted(function, gamma=None))

    def _initial(self) -> Weights:
        if not self._checkpoint.initial and self._checkpoint.network.architecture.parameter_names():
            raise NotCovered(NO_INITIAL)
        return self._checkpoint.initial

    def _arrays(self, weights: Weights, names: Iterable[str]) -> Weights:
        return {name: _read_only(weights[name]) for name in names}

    def _tensor(self, name: str) -> "Tensor":
        import torch

        sample, shape = self._sample(), self._checkpoint.network.architecture.input_shape
        if name == "y":
            return torch.tensor(sample.y)
        return torch.tensor(np.asarray(sample.x)).reshape(-1, *shape)

    def _argument(self, name: str, measurement: Measurement, gamma: float) -> Any:
        """A new one for each call, so that no change to it lasts."""
        network = self._checkpoint.network
        match name:
            case "weights" | "initial":
                weights = network.weights if name == "weights" else self._initial()
                return self._arrays(weights, network.architecture.parameter_names())
            case "model" | "initial_model":
                weights = network.weights if name == "model" else self._initial()
                return network.with_weights(weights).module().eval()
            case "x" | "y":
                return self._tensor(name)
            case "loss":
                from genbounds.training.losses import loss_function

                return loss_function(self._settings.loss, self._settings.loss_bound)
        return _read_only(measurement.margins) if name == "margins" else gamma

    def term(self, measurement: Measurement, gamma: float) -> float:
        if (names := self._names) is not None:
            value = self._function(**{k: self._argument(k, measurement, gamma) for k in names})
        else:
            states = (self._checkpoint.network.weights, self._initial())
            arguments = [*(self._arrays(k, k) for k in states), _read_only(measurement.margins)]
            value = self._function(*arguments, **accepted(self._function, gamma=gamma))
        if value is None:
            raise NotCovered("the function returned None")
        try:
            return float(value.detach() if hasattr(value, "detach") else value)
        except (TypeError, ValueError, RuntimeError) as error:
            message = f"The bound {self._name} must return one number, not {type(value).__name__}."
            raise GenboundsError(message) from error

    def guarantee(self, norms: Norms, gamma: float, margin_error: float, delta: float) -> None:
        return None


def own_bound_rows(
    bound: UserObject,
    checkpoint: Checkpoint,
    sample: Callable[[], Examples],
    measurement: Measurement | None,
    settings: BoundSettings,
) -> list[BoundRow]:
    """For a bound that a config names. A run that diverged gets a single row."""
    if measurement is None:
        settings = replace(settings, rules=["none"])
    with bound.reporting_errors():
        measure = OwnMeasure(bound.object, bound.load(), checkpoint, sample, settings)
        return bound_rows({bound.object: measure}, measurement, settings)


def own_measure_rows(
    name: str,
    function: Callable[..., Any],
    checkpoint: Checkpoint,
    sample: Callable[[], Examples],
    measurement: Measurement | None,
    settings: MeasureSettings,
) -> list[MeasureRow]:
    """Its value as it is. ``gamma`` is the margin of the built-in measures."""
    from genbounds.core.torch_state import seed_torch

    losses = BoundSettings((), loss=settings.loss, loss_bound=settings.loss_bound)
    own = OwnMeasure(name, function, checkpoint, sample, losses)

    def value(measured: Measurement) -> Value:
        gamma = float(np.quantile(measured.margins, MARGIN_QUANTILE))
        if own.takes_margin and not gamma > 0:
            raise NotCovered(NO_MARGIN)
        seed = torch_seed(settings.seed, "own measure")
        seed_torch(seed)
        np.random.seed(seed % 2**32)
        return Value(own.term(measured, gamma))

    return measure_rows({name: value}, measurement)
