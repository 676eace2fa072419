"""How the losses of rows add up to a risk: over independent units, within each stratum.

A unit is a row or a group of rows. A stratum is all rows, or those of one class. Given the labels,
the units of a stratum are independent draws, so each theorem holds with their number as n.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from genbounds.core.arrays import NO_TOKEN, Array, Examples
from genbounds.task.next_token import NextToken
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

    @staticmethod
    def of(risk: Risk, examples: Examples, repeated: Sequence[int] = ()) -> "Units":
        if isinstance(risk, NextToken):
            return TextUnits(risk, examples.y, examples.groups, repeated)
        return Units(risk, examples.y, examples.groups, repeated)

    @property
    def is_plain(self) -> bool:
        """Whether one count of errors among all rows says everything."""
        risk = self.risk
        return risk.counts and self.groups is None and not (risk.by_class or risk.needs_hold_out)

    @property
    def name(self) -> str:
        """A certificate is about a new one of these."""
        return "example" if self.groups is None else "row" if self.risk.group_cap else "group"

    @property
    def premise(self) -> str:
        return f"independent {'examples' if self.groups is None else 'groups'}"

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


@dataclass(frozen=True)
class TextUnits(Units):
    """Each token has a loss, and the units are the tokens themselves or else whole documents.

    A document is a row or, with groups, all the rows of one.
    """

    risk: NextToken

    @property
    def name(self) -> str:
        return self.risk.per

    @property
    def premise(self) -> str:
        return (
            "tokens that are each scored once" if self.name == "token" else "independent documents"
        )

    @cached_property
    def _lengths(self) -> Array:
        return np.asarray((self.y != NO_TOKEN).sum(axis=1))

    @cached_property
    def row_shares(self) -> Array:
        """Each row has this share in the risk."""
        of_units = 1 if self.name == "token" else self._unit_lengths[self.strata[0].units]
        return np.asarray(self._lengths / of_units / self.n)

    @cached_property
    def _unit_lengths(self) -> Array:
        return np.bincount(self.strata[0].units, self._lengths)

    @property
    def n(self) -> int:
        return int(self._lengths.sum()) if self.name == "token" else self.strata[0].n

    def of_units(self, losses: Array) -> Array:
        """Return the loss of each token or document."""
        if self.name == "token":
            return np.asarray(losses[self.y != NO_TOKEN])
        totals = np.bincount(self.strata[0].units, row_means(losses, self.y) * self._lengths)
        return np.asarray(np.minimum(1, totals / self._unit_lengths))

    def means(self, losses: Array) -> list[float | None]:
        return [float(self.row_shares @ row_means(losses, self.y))]

    def baseline(self) -> float:
        return self.risk.baseline(self.y, None if self.name == "token" else self.row_shares)

    def fit_weights(self) -> Array:
        return np.asarray(self.row_shares * len(self.y), np.float32)

    def effective_n(self) -> int:
        return self.n

    def fewest(self) -> float:
        return 1 / float(np.bincount(self.strata[0].units, self.row_shares).max())


def row_means(losses: Array, y: Array) -> Array:
    """Average over the scored tokens of each row."""
    is_scored = y != NO_TOKEN
    return np.asarray((losses * is_scored).sum(axis=1) / is_scored.sum(axis=1))


def observed_risk(risk: Risk, outputs: Array, examples: Examples) -> float:
    return risk.in_units(Units.of(risk, examples).mean(risk.losses(outputs, examples.y)) or 0.0)


def mean_of_known(means: Sequence[float | None]) -> float | None:
    known = [mean for mean in means if mean is not None]
    return sum(known) / len(known) if known else None
