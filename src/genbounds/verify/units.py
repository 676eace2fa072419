"""The independent units of a sample, which are rows or groups, within each stratum of a risk."""

from collections.abc import Iterator

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.verify.loss import Risk


class Units:
    def __init__(self, risk: Risk, examples: Examples) -> None:
        self.risk, self.y, self.is_grouped = risk, examples.y, examples.groups is not None
        ids = np.arange(len(self.y)) if examples.groups is None else examples.groups
        self.draw = np.unique(ids, return_inverse=True)[1]
        """This is each row's place among the independent draws."""
        self.strata = [np.flatnonzero(self.y == k) for k in risk.strata] or [np.arange(len(ids))]
        """These are the rows of each stratum."""
        self._units = [np.unique(self.draw[rows], return_inverse=True)[1] for rows in self.strata]
        self.counts = np.array([len(np.bincount(units)) for units in self._units])
        """These are the numbers of units in the strata."""
        self.weights = np.zeros(len(ids))
        """A group's rows in one stratum weigh 1 together, unless the risk is about a new row."""
        for rows, units in zip(self.strata, self._units, strict=True):
            self.weights[rows] = 1 if risk.group_cap else 1 / np.bincount(units)[units]

    @property
    def is_plain(self) -> bool:
        """Whether one count of errors among all rows says everything."""
        risk = self.risk
        return risk.is_count and not (self.is_grouped or risk.strata or risk.counted)

    @property
    def name(self) -> str:
        return ("row" if self.risk.group_cap else "group") if self.is_grouped else "example"

    @property
    def n(self) -> int:
        """Count the draws that have a row in some stratum."""
        return len(np.unique(self.draw[self.weights > 0]))

    def by_unit(self, losses: Array) -> Iterator[tuple[Array, Array]]:
        """Give for each stratum its units' mean losses, and their numbers of rows."""
        for rows, units in zip(self.strata, self._units, strict=True):
            sizes = np.bincount(units)
            yield np.bincount(units, losses[rows]) / sizes, sizes

    def by_draw(self, losses: Array) -> Array:
        return np.asarray(np.bincount(self.draw, losses) / np.bincount(self.draw))

    def means(self, losses: Array) -> Array:
        """Return each stratum's mean over the rows that count, or NaN if it has none."""
        weights, known = self.weights * ~np.isnan(losses), np.nan_to_num(losses)
        with np.errstate(invalid="ignore"):
            return np.array([weights[k] @ known[k] / weights[k].sum() for k in self.strata])

    def baseline(self) -> float | None:
        sizes = np.bincount(self.draw)[self.draw]
        weights = np.ones(len(sizes)) if self.risk.group_cap else 1 / sizes
        return (
            float(self.risk.baseline(self.y, weights / weights.sum()))
            if self.risk.baseline
            else None
        )

    def fewest(self) -> float:
        """No draw weighs more in the risk than one among so many equal ones."""
        strata, weights = [rows for rows in self.strata if len(rows)], self.weights.copy()
        for rows in strata:
            weights[rows] /= weights[rows].sum()
        return len(strata) / float(np.bincount(self.draw, weights).max()) if strata else 0.0


class TokenUnits(Units):
    """Each scored token has a loss. A document is a row, or a group of rows."""

    def __init__(self, risk: Risk, examples: Examples) -> None:
        super().__init__(risk, examples)
        self.lengths = np.count_nonzero(self.y >= 0, axis=1)
        of_draws = np.bincount(self.draw, self.lengths)
        self.weights = self.lengths / (1.0 if risk.per == "token" else of_draws[self.draw])
        self.counts = np.array([self.lengths.sum() if risk.per == "token" else len(of_draws)])

    @property
    def name(self) -> str:
        return self.risk.per

    @property
    def n(self) -> int:
        return int(self.counts[0])

    def by_row(self, losses: Array, rows: Array | slice = slice(None)) -> Array:
        return np.asarray(np.mean(losses, axis=1, where=self.y[rows] >= 0))

    def by_unit(self, losses: Array) -> Iterator[tuple[Array, Array]]:
        if self.name == "token":
            means = losses[self.y >= 0]
        else:
            means = np.bincount(self.draw, self.weights * self.by_row(losses)).clip(max=1)
        yield means, np.ones(1)

    def means(self, losses: Array) -> Array:
        return super().means(self.by_row(losses) if losses.ndim > 1 else losses)

    def baseline(self) -> float:
        assert self.risk.baseline
        return self.risk.baseline(self.y, self.weights / self.weights.sum())


def units_of(risk: Risk, examples: Examples) -> Units:
    return (TokenUnits if risk.per else Units)(risk, examples)
