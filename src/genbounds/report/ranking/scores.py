"""Compute the four scores of a measure.

Kendall's and granulated τ are from Jiang et al. (2020), arXiv:1912.02178, the mutual information
from the PGDL competition, arXiv:2012.07976, and the sign-error from Dziugaite et al. (2020),
arXiv:2010.11924.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr

from genbounds.core.arrays import Array

MIN_EFFECTIVE_PAIRS = 12


class Scores(NamedTuple):
    kendall_tau: float
    granulated_tau: float
    mutual_information: float
    sign_error_mean: float
    sign_error_p90: float
    sign_error_max: float
    sign_error_balanced: float


def _signs(first: Array, second: Array) -> Array:
    return np.asarray((first > second).astype(np.int8) - (first < second))


def kendall_tau(values: Array, gaps: Array) -> float:
    """Return τ-a, in which a tie counts 0. The whole report uses this one form."""
    if (count := len(values)) < 2:
        return math.nan
    agreements = _signs(values[:, None], values) * _signs(gaps[:, None], gaps)
    return float(agreements.sum(dtype=np.int64) / (count * (count - 1)))


def _labels(columns: Array) -> Array:
    """Number the rows so that equal rows get the same number."""
    if not columns.shape[1]:
        return np.zeros(len(columns), np.int64)
    return np.unique(columns, axis=0, return_inverse=True)[1].ravel()


def _ratios(numerators: Array, denominators: Array) -> Array:
    blank = np.full(len(numerators), np.nan)
    return np.asarray(np.divide(numerators, denominators, blank, where=denominators > 0))


def _mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan


def pair_weights(gap_differences: Array, test_size: Array) -> Array:
    """Return κ: the chance, by Hoeffding's inequality, that both test errors are near enough to the
    true ones to keep their order, less a half."""
    each = np.maximum(0, 1 - 2 * np.exp(-test_size * gap_differences**2 / 2))
    return np.asarray(np.maximum(0, each**2 - 0.5))


class _Along:
    """This lists the pairs of runs that agree in all settings but one."""

    def __init__(self, settings: Array, setting: int) -> None:
        groups = _labels(np.delete(settings, setting, axis=1))
        self.first, self.second = np.nonzero(np.triu(groups[:, None] == groups, 1))
        self.group = groups[self.first]
        self.differ = settings[self.first, setting] != settings[self.second, setting]


class Design:
    """A design has each run's settings as whole numbers, its gap and the size of its test set. Its
    methods take a measure's ``values``, and a mask of the runs that count."""

    def __init__(self, settings: Array, gaps: Array, test_sizes: Array) -> None:
        self._gaps, count = gaps, settings.shape[1]
        self._along = [_Along(settings, setting) for setting in range(count)]
        sets = combinations(range(count), min(2, count))
        self._cells = [_labels(settings[:, list(chosen)]) for chosen in sets]

        none = np.zeros((2, 0), np.int64)
        pairs = (np.array([along.first, along.second])[:, along.differ] for along in self._along)
        self._first, self._second = ends = np.hstack([none, *pairs])
        combination = _labels(settings)[ends]
        names = combination.min(axis=0) * len(gaps) + combination.max(axis=0)
        _, shown, self._environment = np.unique(names, return_index=True, return_inverse=True)
        self.examples = ends[:, shown].T
        """Each environment has a row here, with a run from each of its two sides."""
        sides = settings[self.examples]
        self.varied = np.nonzero(sides[:, 0] != sides[:, 1])[1]
        """Each environment varies the setting with this number."""
        differences = gaps[self._first] - gaps[self._second]
        self._weights = pair_weights(differences, test_sizes[ends].min(axis=0))

    def _agreements(self, values: Array, first: Array, second: Array) -> Array:
        """Return 1 where the measure orders a pair as the gap does, −1 for the reverse, or 0."""
        gaps = self._gaps
        return np.asarray(_signs(values[first], values[second]) * _signs(gaps[first], gaps[second]))

    def taus_by_setting(self, values: Array, kept: Array) -> Array:
        """Average τ over the groups in which only that setting varies. A pair that differs only in
        its seed says nothing about the setting, so it does not count."""
        by_setting = []
        for along in self._along:
            counted = kept[along.first] & kept[along.second] & along.differ
            agreements = self._agreements(values, along.first, along.second)
            total, pairs = (np.bincount(along.group, counted * k) for k in (agreements, 1))
            by_setting.append(_mean(_ratios(total, pairs)))
        return np.array(by_setting)

    def mutual_information(self, values: Array, kept: Array) -> float:
        if not (count := int(kept.sum())):
            return math.nan
        a, b = (numbers[kept, None] > numbers[kept] for numbers in (values, self._gaps))
        events = [event.astype(np.float32) for event in (a, b, a & b)]
        scores = []
        for labels in self._cells:
            cells = labels[kept]
            members = csr_array((np.ones(count, np.float32), (cells, np.arange(count))))
            sizes = np.maximum(np.bincount(cells), 1)
            p_a, p_b, both = (
                members.astype(float) @ (members @ event).T / np.outer(sizes, sizes)
                for event in events
            )
            joint = (both, p_a - both, p_b - both, 1 - p_a - p_b + both)
            of_a, of_b, of_both = (
                entr(np.clip(shares, 0, 1)).sum()
                for shares in ((p_a, 1 - p_a), (p_b, 1 - p_b), joint)
            )
            if of_b > 0:
                scores.append(float(np.clip((of_a + of_b - of_both) / of_b, 0, 1)))
        return min(scores, default=math.nan)

    def _by_environment(self, terms: Array | float, kept: Array) -> Array:
        weighted = self._weights * terms * (kept[self._first] & kept[self._second])
        return np.bincount(self._environment, weighted, len(self.examples))

    def effective_pairs(self, kept: Array) -> Array:
        """Return (Σκ)²/Σκ² for each environment."""
        total, squares = (self._by_environment(terms, kept) for terms in (1.0, self._weights))
        return np.asarray(np.nan_to_num(_ratios(total**2, squares)))

    def passing(self, kept: Array) -> Array:
        return np.asarray(self.effective_pairs(kept) >= MIN_EFFECTIVE_PAIRS - 1e-9)

    def sign_errors(self, values: Array, kept: Array) -> Array:
        """Return each environment's sign-error, even where it has too few effective pairs."""
        losses = (1 - self._agreements(values, self._first, self._second)) / 2
        return _ratios(self._by_environment(losses, kept), self._by_environment(1.0, kept))

    def errors_by_setting(self, values: Array, kept: Array, environments: Array) -> Array:
        """Average the sign-error over each setting's environments."""
        errors = self.sign_errors(values, kept)
        chosen = (environments & (self.varied == k) for k in range(len(self._along)))
        return np.array([_mean(errors[own]) for own in chosen])

    def scores(self, values: Array, kept: Array, environments: Array) -> Scores:
        errors = self.sign_errors(values, kept)[environments]
        errors = errors[~np.isnan(errors)]
        p90, worst = np.quantile(errors, [0.9, 1]) if len(errors) else (math.nan, math.nan)
        return Scores(
            kendall_tau(values[kept], self._gaps[kept]),
            _mean(self.taus_by_setting(values, kept)),
            self.mutual_information(values, kept),
            _mean(errors),
            float(p90),
            float(worst),
            _mean(self.errors_by_setting(values, kept, environments)),
        )
