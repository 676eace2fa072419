"""Risks whose losses take any value in a range: those of real targets and of probabilities."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.parts import Planned
from genbounds.core.settings import OpenShare, Real, problem
from genbounds.task.risk import Range, Risk, class_shares, two_columns

if TYPE_CHECKING:
    from torch import Tensor


def _rising(ends: Range) -> Range:
    if not (ends[0] < ends[1] and math.isfinite(ends[1] - ends[0])):
        raise problem(f"{list(ends)} is no range. Give its lower end, and then a higher one.")
    return ends


Declared = Annotated[tuple[Real, Real], AfterValidator(_rising)]


def with_range(low: float | None, high: float | None, settings: dict[str, Any]) -> dict[str, Any]:
    """Python code gives a range by its ends, and a config under one key."""
    return settings if low is None and high is None else settings | {"range": (low, high)}


class Smooth(Risk):
    """A fit minimises this loss itself, on sampled outputs."""

    @property
    def counts(self) -> bool:
        return False

    def is_smooth(self, outputs: int) -> bool:
        return True

    def differentiable(self, outputs: "Tensor", y: "Tensor") -> "Tensor":
        """Return each example's loss in torch. It need not be clipped."""
        raise NotImplementedError

    def surrogate(
        self, centre: "Tensor", deviation: "Tensor", y: "Tensor", weights: "Tensor | None" = None
    ) -> "Tensor":
        from genbounds.task.surrogates import sampled, weighted_mean

        (low, high), losses = self.limits, self.differentiable(sampled(centre, deviation), y)
        return weighted_mean((losses.to(centre) - low) / (high - low), weights)


class OnTargets(Smooth):
    scaled: bool | None = None
    """For real targets, whether the outputs −1 and 1 stand for the ends of their range. By default
    that is so for a network that a study trains, and any other gives the targets' own units."""

    @property
    def scale(self) -> Range | None:
        if self.target_range is None:
            return None
        low, high = self.target_range if self.scaled else (-1.0, 1.0)
        if math.isinf(high):
            raise GenboundsError("scaled needs the range of the labels. Give it as targets.")
        return (low + high) / 2, (high - low) / 2

    def unscaled(self, outputs: Any) -> Any:
        return self.scale[0] + self.scale[1] * outputs if self.scale else outputs


class Absolute(OnTargets):
    """The mean absolute error of a real target. Predictions are clipped to the range."""

    name: Literal["absolute"] = "absolute"
    power: ClassVar[int] = 1

    range: Declared
    """The lowest and the highest target that can occur. It must not be read off the labels."""

    def __init__(
        self, low: float | None = None, high: float | None = None, **settings: Any
    ) -> None:
        super().__init__(**with_range(low, high, settings))

    def __call__(self, outputs: Array, y: Array) -> Array:
        return np.asarray(np.abs(self.predictions(outputs) - y) ** self.power)

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        median = np.quantile(y, 0.5, method="inverted_cdf", weights=weights)
        return float(np.average(np.abs(y - median), weights=weights))

    @property
    def limits(self) -> Range:
        return 0.0, (self.range[1] - self.range[0]) ** self.power

    @property
    def target_range(self) -> Range:
        return self.range

    def predictions(self, outputs: Array) -> Array:
        return np.asarray(self.unscaled(outputs[:, 0].astype(float)).clip(*self.range))

    def differentiable(self, outputs: "Tensor", y: "Tensor") -> "Tensor":
        # The targets move to the outputs' scale, where float32 keeps their differences.
        centre, unit = self.scale or (0, 1)
        return (unit * (outputs[:, 0] - ((y - centre) / unit).to(outputs))).abs() ** self.power


class Squared(Absolute):
    """The mean squared error of a real target, whose root bounds the RMSE. Predictions are clipped
    to the range."""

    name: Literal["squared"] = "squared"  # type: ignore[assignment]
    power = 2

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        return float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))


class OnProbabilities(Smooth):
    """The probabilities are the softmax of the logits."""

    takes_probabilities = True

    def predictions(self, outputs: Array) -> Array:
        logits = two_columns(outputs).astype(float)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class Brier(OnProbabilities):
    """The squared error of the probabilities, summed over the classes. It lies between 0 and 2."""

    name: Literal["brier"] = "brier"

    def __call__(self, outputs: Array, y: Array) -> Array:
        is_true = y[:, None] == np.arange(outputs.shape[1])
        return np.asarray(((self.predictions(outputs) - is_true) ** 2).sum(axis=1))

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        return float(1 - (class_shares(y, weights) ** 2).sum())

    @property
    def limits(self) -> Range:
        return 0.0, 2.0

    def differentiable(self, outputs: "Tensor", y: "Tensor") -> "Tensor":
        from genbounds.task.surrogates import probabilities

        p = probabilities(outputs)
        return p.square().sum(dim=1) - 2 * p.gather(1, y[:, None])[:, 0] + 1


class LogLoss(OnProbabilities):
    """The log loss in nats, of the predictor that mixes a uniform guess into the probabilities."""

    name: Literal["log_loss"] = "log_loss"
    positional = ("smoothing",)

    smoothing: OpenShare = 0.01
    """The share of the uniform guess. To try several, pay for them with `candidates`."""
    classes: Planned[int | None] = None

    def __call__(self, outputs: Array, y: Array) -> Array:
        return np.asarray(-np.log(self.predictions(outputs)[np.arange(len(y)), y]))

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        shares = class_shares(y, weights)
        return float(-(shares[shares > 0] * np.log(shares[shares > 0])).sum())

    def _smoothed(self, p: Any) -> Any:
        assert self.classes
        return (1 - self.smoothing) * p + self.smoothing / self.classes

    @property
    def limits(self) -> Range:
        return -math.log(self._smoothed(1)), -math.log(self._smoothed(0))

    def for_classes(self, names: Sequence[Hashable]) -> Self:
        return self.planned(classes=len(names))

    def predictions(self, outputs: Array) -> Array:
        return np.asarray(self._smoothed(super().predictions(outputs)))

    def differentiable(self, outputs: "Tensor", y: "Tensor") -> "Tensor":
        from genbounds.task.surrogates import probabilities

        likelihood: Tensor = self._smoothed(probabilities(outputs).gather(1, y[:, None])[:, 0])
        return -likelihood.log()
