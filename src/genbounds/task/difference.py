"""By how much one predictor's risk exceeds another's, on the same examples."""

from typing import Any, Literal

import numpy as np

from genbounds.core.arrays import Answers, Array
from genbounds.task.risk import Range, Risk


class Difference(Risk):
    """Its outputs are those of the two predictors, side by side along a last axis."""

    name: Literal["difference"] = "difference"
    of: Risk

    def __call__(self, outputs: Array, y: Array) -> Array:
        """A tie or a NaN counts against the first predictor, and for the second."""
        first, second = outputs[..., 0], outputs[..., 1]
        return np.asarray(self.limits[1] * (self.of.losses(first, y) - self._least(second, y)))

    def _least(self, outputs: Array, y: Array) -> Array:
        """Return the second predictor's losses, with every doubt settled in its favour."""
        is_blank = np.isnan(outputs).any(axis=1)
        if self.of.is_ranking:
            outputs, rows = np.nan_to_num(outputs), np.arange(len(y))
            outputs[rows, y] = np.nextafter(outputs[rows, y], np.inf)
        return np.where(is_blank, 0.0, self.of.losses(outputs, y, unknown=0.0))

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        """Only a bound below 0 certifies a gain."""
        return 0.0

    @property
    def limits(self) -> Range:
        low, high = self.of.limits
        return low - high, high - low

    @property
    def counts(self) -> bool:
        return False

    @property
    def answers(self) -> Answers:
        return "targets"  # It takes the outputs as they are.

    def strata(self, y: Array) -> list[Array]:
        return self.of.strata(y)

    def stored(self) -> dict[str, Any]:
        return super().stored() | {"of": self.of.stored()}

    def __str__(self) -> str:
        return f"difference({self.of})"
