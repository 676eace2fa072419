"""A user's own loss function as a risk."""

import math
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import Field

from genbounds.core.arrays import Answers, Array
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.parts import Planned
from genbounds.core.usercode import UserObject
from genbounds.task.real_risks import Absolute, Declared, OnTargets, with_range
from genbounds.task.risk import Range, Risk

if TYPE_CHECKING:
    from torch import Tensor

CONSTANTS = 101  # So many quantiles of the targets are tried as constant predictors.
ROUNDING = 2e-7  # The function may compute in float32.
CERTAIN = 30.0  # This logit stands for a sure answer.


@cache
def _loaded(path: str, name: str) -> Any:
    return UserObject(path, name).load()


class Bounded(OnTargets):
    """Your own `function(outputs, y)`. It gets tensors, and gives one loss for each example."""

    name: str = "bounded"
    """`file.py:function`."""
    range: Declared
    """The lowest and the highest loss that can occur."""
    targets: Declared | None = None
    """The range of the labels, if they are real numbers. Predictions are clipped to it."""
    zero_one: bool = False
    """Says that the loss is always at one end of its range, which allows exact tails."""
    function: Planned[Callable[..., Any] | None] = Field(None, repr=False)
    path: Planned[str] = ""
    object: Planned[str] = ""
    outputs: Planned[int | None] = None
    has_real_labels: Planned[bool] = False
    """From Python, real labels need no range, as the loss has its own."""

    def __init__(
        self,
        function: Callable[..., Any] | None = None,
        low: float | None = None,
        high: float | None = None,
        **settings: Any,
    ) -> None:
        if "name" not in settings:
            if not callable(function):
                raise GenboundsError(
                    "Give a function of the outputs and the labels, and its range."
                )
            settings |= {"function": function, "object": getattr(function, "__name__", "function")}
        super().__init__(**with_range(low, high, settings))

    @property
    def limits(self) -> Range:
        return self.range

    @property
    def counts(self) -> bool:
        return self.zero_one

    @property
    def target_range(self) -> Range | None:
        return self.targets or ((-math.inf, math.inf) if self.has_real_labels else None)

    @property
    def answers(self) -> Answers:
        return "targets"  # It takes the outputs as they are.

    @property
    def title(self) -> str:
        return self.object

    def for_labels(self, y: Array) -> Self:
        is_real = y.dtype.kind == "f" or (y.dtype.kind == "i" and (y < 0).any())
        return self.planned(has_real_labels=True) if is_real else self

    def for_outputs(self, outputs: int, names: Sequence[Hashable] | None = None) -> Self:
        return self.planned(outputs=outputs)

    def stored(self) -> dict[str, Any]:
        settings = super().stored() | {"name": "bounded"}
        return {name: value for name, value in settings.items() if name not in ("function", "path")}

    def predictions(self, outputs: Array) -> Array:
        """Classes come as a vector of their numbers, so that they cannot pass for scores."""
        if not self.target_range:
            return outputs[:, 0] if outputs.dtype.kind == "i" else outputs.astype(np.float32)
        return np.asarray(self.unscaled(outputs.astype(float)).clip(*self.target_range))

    def _applied(self, given: "Tensor", y: "Tensor") -> "Tensor":
        import torch

        function = self.function or _loaded(self.path, self.object)
        # A function that expects a vector would compare every output with every label.
        if given.shape[1:] == (1,) and np.shape(function(given[:2], y[:2])) == (2, 2):
            given = given[:, 0]
        found = torch.as_tensor(function(given, y))
        if found.shape not in ((len(y),), (len(y), 1)):
            raise GenboundsError(
                f"For {len(y)} examples, {self.object} gives the shape {tuple(found.shape)}. "
                "Return one loss for each example, and no mean over them."
            )
        return found.reshape(-1).double()

    def _checked(self, given: Array, y: Array) -> Array:
        import torch

        with torch.no_grad():
            found = self._applied(torch.tensor(given), torch.tensor(y)).numpy()
        low, high = self.range
        slack = ROUNDING * max(abs(low), abs(high))
        if (outside := (found < low - slack) | (found > high + slack)).any():
            raise NotCovered(
                f"{self.object} gives {found[outside][0]:g} for the example {outside.argmax()}, "
                f"outside its range [{low:g}, {high:g}]. Clamp it, or declare a wider one."
            )
        if self.zero_one and ((found > low + slack) & (found < high - slack)).any():
            raise NotCovered(f"{self.object} gives losses between its ends. Remove zero_one.")
        ends = np.where(found <= low + slack, low, high)
        return np.where(np.isnan(found), found, ends) if self.zero_one else found

    def __call__(self, outputs: Array, y: Array) -> Array:
        """The rows are scored again in two parts, to see that no loss depends on other rows."""
        found = self._checked(given := self.predictions(outputs), y)
        for rows in np.split(np.argsort(found), [2]) if len(y) > 3 else ():
            slack = 10 * ROUNDING * (self.range[1] - self.range[0])
            if not np.allclose(self._checked(given[rows], y[rows]), found[rows], 0, slack, True):
                raise NotCovered(
                    f"{self.object} gives an example another loss in another batch. Let each loss "
                    "depend on its own outputs and label alone."
                )
        return np.where(np.isnan(outputs).any(axis=1), np.nan, found)

    def _constants(self, y: Array, weights: Array | None) -> list[Array]:
        """List the targets' quantiles, or else each class and the classes' shares, in any form."""
        assert self.outputs
        if self.scale:
            quantiles = (np.quantile(y, np.linspace(0, 1, CONSTANTS)) - self.scale[0]) / self.scale[
                1
            ]
            return [np.full(self.outputs, quantile) for quantile in quantiles]
        shares = np.bincount(y, weights, max(2, self.outputs))
        shares, sure = (shares / shares.sum()).clip(math.exp(-CERTAIN)), np.eye(len(shares))
        scores = np.vstack([shares, np.log(shares), sure, CERTAIN * (sure - 1)])
        single = np.vstack([scores[:, 1:], np.diff(scores)])
        return [*(single if self.outputs == 1 else scores), *np.arange(len(shares))[:, None]]

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        found = []
        for constant in self._constants(y, weights):
            with suppress(Exception):  # The function need not take outputs of every form.
                losses = self.losses(np.tile(constant, (len(y), 1)), y)
                found.append(self.in_units(float(np.average(losses, weights=weights))))
        return min(found, default=self.range[1])

    def is_smooth(self, outputs: int) -> bool:
        return bool(self.target_range) or _has_gradient(self, outputs)

    def differentiable(self, outputs: "Tensor", y: "Tensor") -> "Tensor":
        given = self.unscaled(outputs)
        return self._applied(given, y.to(given) if self.target_range else y)

    def surrogate(
        self, centre: "Tensor", deviation: "Tensor", y: "Tensor", weights: "Tensor | None" = None
    ) -> "Tensor":
        """A function that torch cannot differentiate is stood in for by the plain error."""
        if _has_gradient(self, centre.shape[1]):
            return super().surrogate(centre, deviation, y, weights)
        if self.target_range:
            plain = Absolute(*self.targets or (0, 1), scaled=bool(self.targets and self.scaled))
            return plain.surrogate(centre, deviation, y, weights)
        return Risk.surrogate(self, centre, deviation, y, weights)


@cache
def _has_gradient(risk: Bounded, columns: int) -> bool:
    import torch

    outputs = torch.full((2, columns), 0.5, requires_grad=True)
    y = torch.tensor(risk.targets or (0, 1))
    try:
        with torch.enable_grad():
            return not risk.zero_one and risk.differentiable(outputs, y).requires_grad
    except RuntimeError:  # It hands the tensors to NumPy.
        return False
