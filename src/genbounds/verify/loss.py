"""What the audit knows of any risk. The risks themselves are in ``risks.py``."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError

Range = tuple[float, float]
Lead = Array | float
"""A class must be ahead by more than this, which is one number or a column of them."""


def by_class(logits: Array) -> Array:
    """A single logit f stands for the scores (0, f)."""
    return np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits


def is_label(logits: Array, y: Array) -> Array:
    if y.max(initial=0) >= logits.shape[1]:
        raise GenboundsError(f"a label is {y.max()}, and there are {logits.shape[1]} classes")
    return np.asarray(np.arange(logits.shape[1]) == y[:, None])


def margins(logits: Array, y: Array) -> Array:
    is_true = is_label(logits := by_class(logits), y)
    with np.errstate(invalid="ignore"):
        return np.asarray(logits[is_true] - np.where(is_true, -np.inf, logits).max(axis=1), float)


@dataclass(frozen=True)
class Risk:
    loss: Callable[[Array, Array], Array] | None
    """It gives each row's loss from outputs and labels. A user's own may not be at hand."""
    baseline: Callable[[Array, Array], float] | None
    """It gives the best constant predictor's risk, from labels and weights that sum to 1."""
    limits: Range = (0.0, 1.0)
    is_count: bool = True
    """If so, each loss is at one of its limits."""
    is_ranking: bool = True
    """If so, only the order of the classes' scores matters."""
    by_margin: bool = False
    """If so, the loss is 1 exactly where the true class is not ahead."""
    targets: Range | None = None
    """The labels are real numbers in this range, or else class numbers."""
    scale: Range = (0.0, 1.0)
    """A real target is predicted as the first of these, plus the second times the output."""
    classes: int | None = None
    named: Sequence[tuple[int, Any]] = ()
    """These class numbers are said to have these labels."""
    strata: Sequence[int] = ()
    """With these, the risk is the mean of the risks on these classes."""
    parts: Sequence[str] = ()
    """A row about one stratum spells its risk like this."""
    counted: Callable[[Array, Array, Lead], Array] | None = None
    """With this, the predictions choose the rows that count."""
    reported: Callable[[float], float] = float
    """The row shows this rising function of the mean loss."""
    per: str = ""
    """For a language model, the unit is the `document` or the `token`."""
    vocabulary: int = 0
    name: str = "error"
    spelt: str = "error"
    group_cap: int | None = None

    @property
    def width(self) -> float:
        return self.limits[1] - self.limits[0]

    def in_units(self, share: float) -> float:
        return self.reported(self.limits[0] + self.width * share)

    def as_share(self, loss: float) -> float:
        return (loss - self.limits[0]) / self.width

    def _shares(self, outputs: Array, y: Array) -> Array:
        assert self.loss is not None
        with np.errstate(all="ignore"):
            return np.asarray(
                np.subtract(self.loss(outputs, y), self.limits[0], dtype=float) / self.width
            )

    def losses(self, outputs: Array, y: Array, lead: Lead = 0.0, nan: float = 1.0) -> Array:
        """Return shares of the range, with NaN for a row that does not count.

        A loss that is no number counts as ``nan``.
        """
        given = outputs = outputs.astype(float)
        if self.is_ranking:
            given = by_class(outputs) - lead * is_label(by_class(outputs), y)
        shares = np.nan_to_num(self._shares(given, y), nan=nan)
        if (np.abs(shares - 0.5) > 0.5 + 1e-8).any():
            raise GenboundsError(f"a loss lies outside the range of {self.spelt}")
        if self.is_count and (shares != shares.round()).any():
            raise GenboundsError(f"a loss of {self.spelt} is counted, and lies between its limits")
        is_counted = self.counted(by_class(outputs), y, lead) if self.counted else True
        return np.asarray(np.where(is_counted, shares.clip(0, 1), np.nan))

    def count(self, outputs: Array, y: Array) -> int:
        return int(self.losses(outputs, y).sum())

    def between(self, outputs: Array, y: Array, least: Lead, most: Lead) -> tuple[Array, Array]:
        """Return each row's lowest and highest loss, if a class needs a lead in this range.

        Where more than their order matters, the largest output may be off by ``most``.
        """
        if self.is_ranking:
            return self.losses(outputs, y, least), self.losses(outputs, y, most)
        found, slack = self.losses(outputs, y), np.zeros(len(y))
        shift = most * is_label(outputs, outputs.argmax(axis=1))
        for moved in (outputs - shift, outputs + shift):
            slack = np.fmax(slack, np.abs(self._shares(moved, y).clip(0, 1) - found))
        return (found - slack).clip(0), (found + slack).clip(max=1)
