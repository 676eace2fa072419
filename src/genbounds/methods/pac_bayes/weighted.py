"""Monte Carlo where one count of errors does not say all: for classes, groups and real losses.

The theorems need upper bounds on a few weighted means under the posterior. For a loss X of 0 or 1,
there is one for each stratum. For any other there is one for each stake c, of
ln(1 − cX)/ln(1 − c), which lies in [0, 1] too. That function is convex, so its mean over a group's
rows is no less than its value at the group's loss, whichever networks the rows were scored by.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from genbounds.certificates.binary_kl import UP
from genbounds.certificates.stakes import LOST, STAKES, from_moments
from genbounds.core.arrays import Array
from genbounds.task.units import Stratum, Units, mean_of_known


def _columns(units: Units) -> Iterator[tuple[Stratum, int | None]]:
    """Each mean is that of a stratum, and perhaps of a stake."""
    stakes = [None] if units.risk.counts else range(len(STAKES))
    return ((stratum, stake) for stratum in units.strata for stake in stakes)


def _most(stratum: Stratum, batch: int) -> int:
    """The rows that share a draw weigh no more than this together."""
    return max(1, min(batch, stratum.n))


class Tally:
    """It sums what each draw adds to each mean, scaled to [0, 1], and the squares of that."""

    def __init__(self, units: Units, batch: int, saved: dict[str, Array] | None) -> None:
        self._units, self._batch = units, batch
        self._shares = {id(stratum): stratum.shares for stratum in units.strata}
        empty = {
            "moments": np.zeros((2, len([*_columns(units)]))),
            "losses": np.zeros(len(units.y)),
        }
        self.arrays = {name: saved[name] if saved else array for name, array in empty.items()}

    def add(self, losses: Array, order: Array) -> None:
        """Add one pass, whose rows were scored in this order and in consecutive batches."""
        by_row, draw_of = np.empty(len(order)), np.empty(len(order), np.int64)
        by_row[order], draw_of[order] = losses, np.arange(len(order)) // self._batch
        self.arrays["losses"] += by_row
        for column, (stratum, stake) in enumerate(_columns(self._units)):
            values: Array = by_row[stratum.rows]
            values = values if stake is None else np.log1p(-STAKES[stake] * values) / LOST[stake]
            values = values * self._shares[id(stratum)] / _most(stratum, self._batch)
            values = np.bincount(draw_of[stratum.rows], values) if self._batch > 1 else values
            self.arrays["moments"][:, column] += values.sum(), values @ values

    def means(self, passes: int) -> list[float | None]:
        return self._units.means(self.arrays["losses"] / passes)


@dataclass(frozen=True)
class WeightedEstimate:
    """There were ``passes`` over the ``rows``, of which each ``batch`` had a network of its own."""

    method: str
    rows: int
    passes: int
    batch: int
    means: Sequence[float | None]
    """This is the observed loss of each stratum."""
    sums: Sequence[float]
    squares: Sequence[float]

    @property
    def draws(self) -> int:
        return self.passes * math.ceil(self.rows / self.batch)

    @property
    def error(self) -> float:
        return mean_of_known(self.means) or 0.0

    def upper(self, units: Units, nats: float) -> list[float]:
        """With probability 1 − e^−nats, each mean is at most this, with the repeats added at 1."""
        nats += math.log(len(self.sums))
        is_repeated, found = units.worst(np.zeros(self.rows)), []
        for (stratum, _), *moments in zip(_columns(units), self.sums, self.squares, strict=True):
            n = max(1, stratum.n)
            scale = _most(stratum, self.batch) * self.draws / (self.passes * n)
            drawn = scale * from_moments(moments[0], moments[1], self.draws, nats)
            found.append(min(1.0, UP * (drawn + float(stratum.losses(is_repeated).sum()) / n)))
        return found
