"""Monte Carlo for classes, groups and real losses, where a job keeps sums and sums of squares.

Each column is the mean over one stratum of a loss X of 0 or 1, or for any other loss, of
ln(1 − cX)/ln(1 − c) at one stake c.
"""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.store.hdf5 import Stored
from genbounds.verify import formulas
from genbounds.verify.formulas import STAKES
from genbounds.verify.units import Units

Drawn = tuple[Array, Array, bool]
"""These rows had these losses, and either shared one network or each had its own."""


@dataclass(frozen=True)
class Moments:
    """Each independent draw added a number in [0, 1] to each column."""

    sums: Array
    squares: Array
    draws: int
    scale: Array
    """A column's mean over the draws, times this, estimates its mean over the units."""

    @property
    def estimates(self) -> Array:
        return np.asarray(self.scale * self.sums / self.draws)

    def _each(self, nats: float, is_upper: bool) -> Array:
        limit = formulas.moments_upper if is_upper else formulas.moments_lower
        nats += math.log(len(self.sums))
        pairs = zip(self.sums, self.squares, strict=True)
        return np.asarray(self.scale * [limit(*pair, self.draws, nats) for pair in pairs])

    def upper(self, nats: float) -> Array:
        """All columns are at most this at once."""
        return self._each(nats, is_upper=True)

    def lower(self, nats: float) -> Array:
        return self._each(nats, is_upper=False)

    def differs(self, other: "Moments", nats: float) -> Array:
        """Say which columns are further apart than chance allows."""
        is_near = (self.lower(nats) <= other.upper(nats)) & (other.lower(nats) <= self.upper(nats))
        return np.asarray(~is_near)


@dataclass(frozen=True)
class Claimed(Moments):
    means: Array
    """This is the observed loss of each stratum."""
    most: Array
    """A draw's weighted losses were divided by this."""
    per_row: float
    """There were so many draws for each prediction."""

    def square_limits(self, nats: float) -> Array:
        """Bound the mean square of a row's weighted loss. Rows that share a draw only add to it."""
        nats += math.log(len(self.sums))
        limits = [formulas.upper(k / self.draws, nats / self.draws) for k in self.squares]
        return np.asarray(self.most**2 * self.per_row * limits)


def per_column(units: Units, by_stratum: Array) -> Array:
    return np.repeat(by_stratum, 1 if units.risk.is_count else len(STAKES))


def claimed_moments(file: Stored, units: Units, is_chain: bool) -> Claimed:
    made, rows = json.loads(file.attribute("estimate")), len(units.y)
    passes, batch = made["passes"], made["batch"]
    if made["rows"] != rows:
        raise GenboundsError(f"the Monte Carlo job scored {made['rows']} rows, not {rows}")
    due = {"per_example": 1 if is_chain else None, "whole_network": rows, "per_batch": batch}
    if batch != due[made["method"]] or min(passes, batch) < 1:
        raise GenboundsError(f"its draws are not {made['method']}, with {batch} rows for each")
    draws, n = passes * math.ceil(rows / batch), per_column(units, units.counts.clip(1))
    sums, squares, means = (np.array(made[k], float) for k in ("sums", "squares", "means"))
    if not (sums.shape == squares.shape == n.shape and means.shape == units.counts.shape):
        raise GenboundsError("the Monte Carlo job has other columns than its risk needs")
    slack, most = 1 + 1e-9, np.minimum(batch, n)
    if not ((sums**2 / draws <= slack * squares) & (squares <= slack * sums)).all():
        raise GenboundsError("no numbers in [0, 1] have its Monte Carlo sums and squares")
    scale = most * draws / (passes * n)
    return Claimed(sums, squares, draws, scale, means, most, draws / (passes * rows))


def sum_faults(claimed: Claimed, units: Units) -> Iterator[str]:
    """A column lies between its stratum's mean loss and that times its function's slope at 0."""
    means, found = per_column(units, np.nan_to_num(claimed.means)), claimed.estimates
    slopes = 1.0 if units.risk.is_count else -STAKES / np.log1p(-STAKES)
    if not ((slopes * means - 1e-9 <= found) & (found <= means + 1e-9)).all():
        yield "the Monte Carlo sums do not fit its mean loss"


def tally(units: Units, drawn: Iterable[Drawn]) -> tuple[Moments, Moments]:
    """Return the moments of the columns, and those of the squares of single rows' terms.

    All rows must be equally likely to be scored.
    """
    stratum, columns = np.zeros(len(units.y), int), len(per_column(units, units.counts))
    for number, rows in enumerate(units.strata):
        stratum[rows] = number
    totals, draws = np.zeros((2, 2, columns)), 0
    for rows, losses, is_shared in drawn:
        terms = losses[:, None]
        terms = terms if units.risk.is_count else np.log1p(-STAKES * terms) / np.log1p(-STAKES)
        weights = units.weights[rows, None] * (stratum[rows, None] == np.arange(len(units.strata)))
        terms = (weights[:, :, None] * terms[:, None]).reshape(len(rows), -1)
        both = np.stack([terms, terms**2])
        both = both.mean(axis=1, keepdims=True) if is_shared else both
        totals += np.stack([both.sum(axis=1), (both**2).sum(axis=1)], axis=1)
        draws += both.shape[1]
    scale = per_column(units, len(units.y) / units.counts.clip(1))
    (sums, squares), (of_squares, fourths) = totals
    return Moments(sums, squares, draws, scale), Moments(of_squares, fourths, draws, scale**0)
