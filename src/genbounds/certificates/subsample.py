"""Score a language model on rows that are drawn once it is fixed, in place of all rows.

The stake bound needs, at each stake c, the mean of ln(1 − cX)/ln(1 − c), which lies in [0, 1]. Rows
are drawn with replacement, each as often as it weighs in that mean, so each draw is an unbiased
estimate. The function is convex, so for a document its mean over the rows is on the safe side.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from genbounds.certificates.binary_kl import UP
from genbounds.certificates.stakes import LOST, STAKES, from_moments
from genbounds.core.arrays import Array
from genbounds.task.units import TextUnits, Units, row_means

METHOD = "subsample"


def drawn_rows(units: TextUnits, count: int, rng: np.random.Generator) -> Array:
    ends = np.cumsum(units.row_shares)
    return np.searchsorted(ends / ends[-1], rng.random(count), side="right")


def terms_of(units: TextUnits, rows: Array, outputs: Array) -> Array:
    """Return for each of these rows its loss, and then its term at each stake."""
    y = units.y[rows]
    means = row_means(losses := units.risk.losses(outputs, y), y)
    if units.name == "document":
        return np.column_stack([means, np.log1p(-STAKES * means[:, None]) / LOST])
    staked = (np.log1p(-stake * losses) / lost for stake, lost in zip(STAKES, LOST, strict=True))
    return np.column_stack([means, *(row_means(terms, y) for terms in staked)])


@dataclass(frozen=True)
class Subsample:
    """Each of the independent ``draws`` averaged ``batch`` rows, which one network scored."""

    draws: int
    batch: int
    error: float
    sums: Sequence[float]
    squares: Sequence[float]
    method: str = METHOD

    @classmethod
    def of(cls, terms: Array, batch: int = 1) -> Self:
        """``terms`` has a row for each draw."""
        moments = terms[:, 1:].sum(axis=0).tolist(), (terms[:, 1:] ** 2).sum(axis=0).tolist()
        return cls(len(terms), batch, float(terms[:, 0].mean()), *moments)

    @property
    def means(self) -> list[float | None]:
        return [self.error]

    def upper(self, units: Units, nats: float) -> list[float]:
        """With probability 1 − e^−nats, each mean is at most this, with the repeats added at 1."""
        assert isinstance(units, TextUnits)
        nats, repeated = nats + math.log(len(STAKES)), units.row_shares[[*units.repeated]].sum()
        drawn = (
            from_moments(*k, self.draws, nats) for k in zip(self.sums, self.squares, strict=True)
        )
        return [min(1.0, UP * (mean + float(repeated))) for mean in drawn]
