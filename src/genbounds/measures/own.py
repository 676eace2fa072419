"""Call a user's own bound or measure, which gets whatever its parameters name."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.core.errors import GenboundsError, NotCovered, suggestion
from genbounds.core.streams import torch_seed
from genbounds.measures.bounds import Measure
from genbounds.measures.complexity.rows import MeasureRow, Value, low_margin, measure_rows
from genbounds.measures.measurement import Measurement
from genbounds.measures.norms import NO_INITIAL
from genbounds.measures.settings import BoundSettings, MeasureSettings
from genbounds.networks.network import Checkpoint, Network

OF_CLASSES = ("margins", "gamma")
NAMES = ("model", "initial_model", "x", "y", "loss", "weights", "initial", *OF_CLASSES, "delta")
ONLY_PARAMETERS = "the weights that it got are the parameters, without the rest of the state_dict"


def named_arguments(function: Any, name: str) -> list[str]:
    """Return the names that the function asks for, or refuse it if it needs anything else."""
    if not callable(function):
        raise GenboundsError(f"{name} is a {type(function).__name__}. Name a function.")
    named, fault = [], ""
    for key, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL):
            fault = fault or f"takes {key!r} by position."
        elif key in NAMES:
            named.append(key)
        elif parameter.default is Parameter.empty and parameter.kind is not Parameter.VAR_KEYWORD:
            fault = fault or f"asks for {key!r}. {suggestion(key, NAMES)}"
    if fault or not named:
        known = "" if "Use one of" in fault else f" ({', '.join(NAMES)})"
        raise GenboundsError(
            f"{name} {fault or 'asks for nothing.'} Your function gets its arguments by "
            f"name{known}, and any other parameter needs a default."
        )
    return named


def _read_only(array: Array) -> Array:
    copy = array.astype(np.float64)
    copy.flags.writeable = False
    return copy


class OwnMeasure(Measure):
    """This applies a user's function to one trained network."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        checkpoint: Checkpoint,
        sample: Callable[[], Examples],
        settings: BoundSettings | MeasureSettings,
    ) -> None:
        """Check the signature. ``sample`` is called only if the function asks for examples."""
        self.name, self._function, self._checkpoint = name, function, checkpoint
        self._sample, self._settings = sample, settings
        self._names = named_arguments(function, name)
        self.takes_margin, self.claims = "gamma" in self._names, "delta" in self._names
        self.needs_classes = any(name in self._names for name in OF_CLASSES)
        if not {"weights", "initial"}.isdisjoint(self._names):
            state = checkpoint.network.weights
            # A closed-form model may have weights and no parameters.
            self._keys = checkpoint.network.architecture.parameter_names() or list(state)
            self.note = ONLY_PARAMETERS if len(self._keys) < len(state) else ""

    def _network(self, is_initial: bool) -> Network:
        network, initial = self._checkpoint.network, self._checkpoint.initial
        if is_initial and not initial and network.architecture.parameter_names():
            raise NotCovered(NO_INITIAL)
        return network.with_weights(initial) if is_initial else network

    def _argument(self, name: str, measurement: Measurement, gamma: float) -> Any:
        """Make a new copy for each call, so that the function cannot affect a later one."""
        match name:
            case "weights" | "initial":
                weights = self._network(name == "initial").weights
                return {key: _read_only(weights[key]) for key in self._keys if key in weights}
            case "model" | "initial_model":
                from genbounds.networks.calling import giving_logits

                module = self._network(name == "initial_model").module().eval()
                shape = self._checkpoint.network.architecture.input_shape
                return module if self._settings.loss == "squared" else giving_logits(module, shape)
            case "x" | "y":
                import torch

                sample, shape = self._sample(), self._checkpoint.network.architecture.input_shape
                values = sample.y if name == "y" else np.asarray(sample.x).reshape(-1, *shape)
                if name == "y":
                    return torch.tensor(values)
                from genbounds.networks.inputs import arguments_for, as_input

                args, kwargs = arguments_for(
                    module := self._network(False).module(), as_input(module, values)
                )
                return {"input_ids": args[0], **kwargs} if args and kwargs else kwargs or args[0]
            case "delta":
                return self._settings.delta
            case "loss":
                from genbounds.training.losses import loss_function

                return loss_function(self._settings.loss, self._settings.loss_bound)
        return _read_only(measurement.margins) if name == "margins" else gamma

    def term(self, measurement: Measurement, gamma: float) -> float:
        value = self._function(**{k: self._argument(k, measurement, gamma) for k in self._names})
        if value is None:
            raise NotCovered("the function returned None")
        try:
            return float(value.detach() if hasattr(value, "detach") else value)
        except (TypeError, ValueError, RuntimeError) as error:
            message = f"The bound {self.name} must return one number, not {type(value).__name__}."
            raise GenboundsError(message) from error

    def measure_rows(self, measurement: Measurement | None, seed: int) -> list[MeasureRow]:
        """Evaluate it as a complexity measure, at the margin that the built-in ones use."""
        from genbounds.core.torch_state import seed_torch

        def value(measured: Measurement) -> Value:
            gamma = low_margin(measured.margins) if self.takes_margin else 0.0
            seed_torch(start := torch_seed(seed, "own measure"))
            np.random.seed(start % 2**32)
            return Value(self.term(measured, gamma), self.note)

        return measure_rows({self.name: value}, measurement)
