"""What every risk provides. The risks themselves are in ``risks.py``."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import ValidationError

from genbounds.core.arrays import Answers, Array
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.parts import Named
from genbounds.core.settings import BadSetting, Count
from genbounds.task.ties import handicapped

if TYPE_CHECKING:
    from torch import Tensor

Range = tuple[float, float]
ROUNDING = 1e-15  # This share of the range covers the rounding of a change of units.


def two_columns(outputs: Array) -> Array:
    """A single logit f stands for the scores (0, f) of two classes."""
    return np.pad(outputs, [(0, 0), (1, 0)]) if outputs.shape[1] == 1 else outputs


def class_shares(y: Array, weights: Array | None) -> Array:
    counts = np.bincount(y, weights)
    return np.asarray(counts / counts.sum())


def _spelt(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spelt, value))}]"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


class Risk(Named):
    """A risk is a mean loss on new examples. Its fields are its keys in a config.

    The theorems get each loss as a share of its range, and their bounds go back to its units.
    """

    positional: ClassVar[Sequence[str]] = ()
    """Python code may give these fields without their names."""
    by_margin: ClassVar[bool] = False
    """If so, the loss is 1 exactly where the true class lacks the highest score."""
    by_class: ClassVar[bool] = False
    """If so, it is about the rows of given classes, and a fit weighs all classes alike."""
    needs_hold_out: ClassVar[bool] = False
    """If so, the predictions choose the rows that count, so they must not have seen them."""
    takes_probabilities: ClassVar[bool] = False

    group_cap: Count | None = None
    """With groups, a certificate is about a new group. Give the most rows that any group can have,
    and it is about a new row."""

    def __init__(self, *values: Any, **settings: Any) -> None:
        if len(values) > len(self.positional):
            raise GenboundsError(f"{type(self).__name__} takes fewer values. Give them by name.")
        try:
            super().__init__(**dict(zip(self.positional, values, strict=False)), **settings)
        except ValidationError as error:
            raise BadSetting(error) from error

    # A new risk defines the next two, and may change any of the others.

    def __call__(self, outputs: Array, y: Array) -> Array:
        """Return each example's loss from its outputs. A tie or a NaN gets the worse one."""
        raise NotImplementedError

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        """Return the risk of the best constant predictor. A bound no smaller is vacuous."""
        raise NotImplementedError

    @property
    def limits(self) -> Range:
        """The loss lies within these, for every input, label and predictor."""
        return 0.0, 1.0

    @property
    def counts(self) -> bool:
        """Whether the loss is always at one of its limits, so that exact tails can count it."""
        return True

    @property
    def target_range(self) -> Range | None:
        """The labels are real numbers within this declared range, or else class numbers."""
        return None

    @property
    def scale(self) -> Range | None:
        """A real target is predicted as the first of these, plus the second times the output."""
        return None

    @property
    def answers(self) -> Answers:
        """The loss needs these of a module."""
        return "classes" if self.target_range is None else "targets"

    def surrogate(
        self, centre: "Tensor", deviation: "Tensor", y: "Tensor", weights: "Tensor | None" = None
    ) -> "Tensor":
        """Return what a fit minimises, as a share of the range, for Gaussian outputs.

        It bears only on a certificate's size, so the chance of an error is a safe default.
        """
        from genbounds.task.surrogates import error_probability

        return error_probability(centre, deviation, y, weights)

    def is_smooth(self, outputs: int) -> bool:
        """Tell whether, with so many outputs, the surrogate has a gradient even without noise."""
        return False

    def for_classes(self, names: Sequence[Hashable]) -> Self:
        """Fill in whatever depends on the classes, whose labels are given in their order."""
        return self

    def strata(self, y: Array) -> list[Array]:
        """The risk is the plain mean of its means over these sets of rows."""
        return [np.arange(len(y))]

    def parts(self) -> "Sequence[Risk]":
        """Name the risk of each stratum, if those are shown too."""
        return ()

    def counted(self, outputs: Array, y: Array) -> Array:
        """Say for each row whether it enters the mean."""
        return np.ones(y.shape, bool)

    def predictions(self, outputs: Array) -> Array:
        """Return what the certified predictor answers."""
        return np.asarray(two_columns(outputs).argmax(axis=1))

    def in_units(self, share: float) -> float:
        """Turn a share of the range into the risk's own units, rounded up."""
        low, high = self.limits
        if (low, high) == (0, 1):
            return share
        return min(high, low + (high - low) * share + ROUNDING * (abs(low) + abs(high)))

    # The rest follows from the above.

    @property
    def keeps_activation(self) -> bool:
        """Whether the loss needs a module's outputs as they are, and not the logits behind them."""
        return self.answers != "classes"

    @property
    def has_classes(self) -> bool:
        """Otherwise the labels are real targets or tokens, and there are no margins."""
        return self.target_range is None and self.answers != "tokens"

    @property
    def is_ranking(self) -> bool:
        """Whether the loss depends only on the order of the classes' scores."""
        return self.counts and not self.keeps_activation

    def losses(self, outputs: Array, y: Array, unknown: float = 1.0) -> Array:
        """Return each example's loss as a share of the range. A NaN counts as ``unknown``."""
        low, high = self.limits
        with np.errstate(invalid="ignore", over="ignore"):
            found = self(outputs if self.keeps_activation else two_columns(outputs), y)
        shares = np.nan_to_num((np.asarray(found, float) - low) / (high - low), nan=unknown)
        if self.counts and ((shares > 0) & (shares < 1)).any():
            raise NotCovered(
                f"{self} is not always {low:g} or {high:g}, so exact tails cannot count it. Let "
                "its property counts be False."
            )
        return np.asarray(shares.clip(0, 1))

    def sure_losses(self, outputs: Array, y: Array, usual: float | None = None) -> Array:
        """The same, but a lead that rounding could undo is a tie."""
        return self.losses(handicapped(outputs, y, usual) if self.is_ranking else outputs, y)

    def for_labels(self, y: Array) -> Self:
        """A risk that takes both classes and real targets learns here which it has."""
        return self

    def for_outputs(self, outputs: int, names: Sequence[Hashable] | None = None) -> Self:
        """Fit the risk to a predictor with so many outputs. By default classes go by number."""
        if self.target_range is None:
            return self.for_classes(range(max(2, outputs)) if names is None else names)
        if outputs != 1:
            raise GenboundsError(f"{self} needs one output, and there are {outputs}.")
        return self

    def check_group(self, rows: int) -> None:
        if self.group_cap and rows > self.group_cap:
            raise GenboundsError(
                f"A group has {rows:,} rows, and group_cap is {self.group_cap:,}. Declare a cap "
                "that holds for every group that can occur, and not just for those in the data."
            )

    def check_labels(self, y: Array, name: str = "y") -> None:
        low, high = self.target_range or (-math.inf, math.inf)
        if (outside := ~((low <= y) & (y <= high))).any():
            raise GenboundsError(
                f"{name}[{outside.argmax()}] is {y[outside][0]:g}, which lies outside the declared "
                f"range {_spelt((low, high))}. Correct the label, or declare a range that holds "
                "for every label that can occur."
            )

    def stored(self) -> dict[str, Any]:
        """Return the settings as keys and files hold them. What is not set is left out."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {name: list(k) if isinstance(k, tuple) else k for name, k in given.items()}

    def __str__(self) -> str:
        shown = self.model_dump(exclude={"name", "scaled", "zero_one"}, exclude_none=True)
        cap = {"group_cap": shown.pop("group_cap")} if self.group_cap else {}
        settings = ", ".join(f"{key}={_spelt(value)}" for key, value in (shown | cap).items())
        return f"{self.title}({settings})" if settings else self.title

    @property
    def title(self) -> str:
        return self.name
