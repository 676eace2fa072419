"""The risks that a certificate can bound. ``verify/risks.py`` computes each a second time."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import SerializeAsAny

from genbounds.core.arrays import Array
from genbounds.core.errors import NotCovered
from genbounds.core.margins import margins
from genbounds.core.settings import Settings, by_name

if TYPE_CHECKING:
    from torch import Tensor


class Risk(Settings):
    """A risk is the mean loss on new examples. Its fields are its keys in a config."""

    name: str
    range: ClassVar[tuple[float, float]] = (0.0, 1.0)

    def __call__(self, outputs: Array, y: Array) -> Array:
        """Return each example's loss from its scores. A tie or a NaN gets the worse one."""
        raise NotImplementedError

    def baseline(self, y: Array) -> float:
        """Return the loss of the best constant predictor. A bound no smaller is vacuous."""
        raise NotImplementedError

    def surrogate(self, centre: "Tensor", deviation: "Tensor", y: "Tensor") -> "Tensor":
        """Return what a fit minimises, for Gaussian outputs with these moments.

        It bears only on a certificate's size, so the chance of an error is a safe default.
        """
        from genbounds.task.surrogates import error_probability

        return error_probability(centre, deviation, y)

    def errors(self, outputs: Array, y: Array) -> Array:
        """Say for each example whether its loss is 1. The methods' exact tails count these."""
        # A single logit f stands for the scores (0, f) of two classes.
        losses = self(np.pad(outputs, [(0, 0), (1, 0)]) if outputs.shape[1] == 1 else outputs, y)
        if self.range != (0, 1) or not ((losses == 0) | (losses == 1)).all():
            raise NotCovered(f"The theorems here count errors, and {self} is not always 0 or 1.")
        return np.asarray(losses == 1)

    def mean(self, outputs: Array, y: Array) -> float:
        return float(self.errors(outputs, y).mean())

    def __str__(self) -> str:
        settings = ", ".join(f"{key}={value}" for key, value in self if key != "name")
        return f"{self.name}({settings})" if settings else self.name


class Error(Risk):
    """The share of examples on which the true class does not have the highest score."""

    name: Literal["error"] = "error"

    def __call__(self, outputs: Array, y: Array) -> Array:
        return ~(margins(outputs, y) > 0)

    def baseline(self, y: Array) -> float:
        return float(1 - np.bincount(y).max() / len(y))


RISKS: dict[str, type[Risk]] = {"error": Error}
ERROR = Error()
AnyRisk = Annotated[SerializeAsAny[Risk], by_name(RISKS)]
