"""How the losses of rows add up to a risk: over independent units, within each stratum.

A unit is a row or a group of rows. A stratum is all rows, or those of one class. Given the labels,
the units of a stratum are independent draws, so each theorem holds with their number as n.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.task.risk import Risk


class Stratum(NamedTuple):
    rows: Array
    units: Array
    """This has the unit of each of those rows, counted from 0."""

    @classmethod
    def of(cls, rows: Array, groups: Array | None) -> Self:
        if groups is None:
            return cls(rows, np.arange(len(rows)))
        return cls(rows, np.unique(groups[rows], return_inverse=True)[1])

    @property
    def sizes(self) -> Array:
        return np.bincount(self.units)

    @property
    def n(self) -> int:
        return len(self.sizes)

    @property
    def shares(self) -> Array:
        """Each row has this share in the loss of its unit."""
        return np.asarray(1 / self.sizes[self.units])

    def losses(self, of_rows: Array) -> Array:
        """Return the mean loss of each unit."""
        return np.asarray(np.bincount(self.units, of_rows[self.rows]) / self.sizes)


@dataclass(frozen=True)
class Units:
    risk: Risk
    y: Array
    groups: Array | None = None
    repeated: Sequence[int] = ()
    """The rows at these positions count at the worst loss, since they may be copies."""

    @classmethod
    def of(cls, risk: Risk, examples: Examples, repeated: Sequence[int] = ()) -> Self:
        return cls(risk, examples.y, examples.groups, repeated)

    @property
    def is_plain(self) -> bool:
        """Whether one count of errors among all rows says everything."""
        risk = self.risk
        return risk.counts and self.groups is None and not (risk.by_class or risk.needs_hold_out)

    @property
    def name(self) -> str:
        """A certificate is about a new one of these."""
        return "example" if self.groups is None else "row" if self.risk.group_cap else "group"

    @cached_property
    def strata(self) -> list[Stratum]:
        return [Stratum.of(rows, self.groups) for rows in self.risk.strata(self.y)]

    @property
    def n(self) -> int:
        """Count the units that enter the risk."""
        return Stratum.of(np.concatenate([k.rows for k in self.strata]), self.groups).n

    def worst(self, losses: Array) -> Array:
        """Return the losses as a theorem must count them."""
        counted = losses.astype(float)
        counted[list(self.repeated)] = 1.0
        return counted

    def _weights(self, stratum: Stratum) -> Array:
        weights = np.ones(len(stratum.rows)) if self.risk.group_cap else stratum.shares
        return np.asarray(weights / weights.sum())

    def means(self, losses: Array) -> list[float | None]:
        """Return each stratum's mean, unless it is empty. A row whose loss is NaN is left out."""
        found: list[float | None] = []
        for stratum in self.strata:
            own = losses[stratum.rows]
            kept = ~np.isnan(own)
            weights = None if self.groups is None else self._weights(stratum)[kept]
            found.append(float(np.average(own[kept], weights=weights)) if kept.any() else None)
        return found

    def mean(self, losses: Array) -> float | None:
        return mean_of_known(self.means(losses))

    def baseline(self) -> float:
        everything = Stratum.of(np.arange(len(self.y)), self.groups)
        return self.risk.baseline(
            self.y, None if self.groups is None else self._weights(everything)
        )

    def fit_weights(self) -> Array | None:
        """Weigh the rows for a fit, with the mean 1. It is None if all weigh the same."""
        if self.groups is None and not self.risk.by_class:
            return None
        weights, classes = np.zeros(len(self.y)), self.y * self.risk.by_class
        for label in np.unique(classes):
            stratum = Stratum.of(np.flatnonzero(classes == label), self.groups)
            weights[stratum.rows] = self._weights(stratum)
        return np.asarray(weights / weights.mean(), np.float32)

    def effective_n(self) -> int:
        """So many equal units would leave a fit's weighted mean as uncertain."""
        if (weights := self.fit_weights()) is None:
            return len(self.y)
        of_units = weights if self.groups is None else np.bincount(self.groups, weights)
        return max(1, round(float(len(self.y) ** 2 / (of_units.astype(float) ** 2).sum())))

    def fewest(self) -> float:
        """No unit weighs more in the mean than one among so many equal ones."""
        strata = [stratum for stratum in self.strata if stratum.n]
        weights = np.zeros(len(self.y))
        for stratum in strata:
            weights[stratum.rows] = self._weights(stratum) / len(strata)
        return 1 / float(
            (weights if self.groups is None else np.bincount(self.groups, weights)).max()
        )


def observed_risk(risk: Risk, outputs: Array, examples: Examples) -> float:
    return risk.in_units(Units.of(risk, examples).mean(risk.losses(outputs, examples.y)) or 0.0)


def mean_of_known(means: Sequence[float | None]) -> float | None:
    known = [mean for mean in means if mean is not None]
    return sum(known) / len(known) if known else None
