"""Rank the measures in a table that has a row for each network."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError, suggestion
from genbounds.report.ranking import BASELINE, ERROR_ALONG, MAX_RUNS, RANKING, TAU_ALONG
from genbounds.report.ranking.scores import Design, Scores

MAX_FOLDS = 10
NO_ENVIRONMENT = "no environment passes the cut, which needs 4 seeds and clearly different gaps"


class Ranker:
    """This ranks measures on a set of networks. Only those with a gap and a value count."""

    def __init__(
        self, settings: pd.DataFrame, gaps: Array, test_sizes: Array, seeds: Array | None = None
    ) -> None:
        self._settings = settings.reset_index(drop=True).map(str)
        codes = [pd.factorize(column)[0] for _, column in self._settings.items()]
        self._codes = np.array(codes, np.int64).reshape(len(codes), len(gaps)).T
        self._has_gap = np.isfinite(gaps)
        # Rounding makes equal gaps ties.
        self._design = Design(self._codes, np.where(self._has_gap, gaps, 0).round(12), test_sizes)
        self._folds = self._folds_of(seeds)
        self._varied = self._design.varied
        self._baseline = {}
        if "m" in settings and (sizes := pd.to_numeric(settings["m"], "coerce")).gt(0).all():
            self._baseline = (
                {BASELINE: sizes.to_numpy(float) ** -0.5} if sizes.nunique() > 1 else {}
            )

    def _folds_of(self, seeds: Array | None) -> Array:
        """Runs with one seed share data and initial weights, so they are left out together."""
        if seeds is None:
            combinations = pd.Series(list(map(bytes, self._codes)))
            seeds = combinations.groupby(combinations).cumcount().to_numpy()
        repeats = pd.factorize(seeds, use_na_sentinel=False)[0]
        return np.asarray((repeats if repeats.any() else np.arange(len(repeats))) % MAX_FOLDS)

    def _intervals(self, scores: Scores, values: Array, kept: Array) -> dict[str, float]:
        """Find 95% intervals by the jackknife over the folds, with the environments held fixed."""
        environments, folds = self._design.passing(kept), np.unique(self._folds[kept])
        without = [
            self._design.scores(values, kept & (self._folds != k), environments) for k in folds
        ]
        found = {}
        for (name, score), *others in zip(scores._asdict().items(), *without, strict=True):
            if len(others) > 1 and np.isfinite([score, *others]).all():
                degrees = len(others) - 1
                half = stdtrit(degrees, 0.975) * math.sqrt(degrees * np.var(others))
                found[f"{name}_low"] = max(score - half, -1.0 if name.endswith("tau") else 0.0)
                found[f"{name}_high"] = min(score + half, 1.0)
        return found

    def _row(self, values: Array) -> dict[str, Any]:
        kept = self._has_gap & ~np.isnan(values)
        environments = self._design.passing(kept)
        scores = self._design.scores(values, kept, environments)
        row = scores._asdict() | self._intervals(scores, values, kept)
        row |= {"environments": int(environments.sum()), "runs": int(kept.sum())}
        taus = self._design.taus_by_setting(values, kept)
        errors = self._design.errors_by_setting(values, kept, environments)
        for name, tau, error in zip(self._settings.columns, taus, errors, strict=True):
            row |= {f"{TAU_ALONG}{name}": float(tau), f"{ERROR_ALONG}{name}": float(error)}
        if not environments.any():
            return row | {"note": NO_ENVIRONMENT if kept.any() else "no run gave it a value"}
        worst = self._settings.columns[np.nanargmax(errors)] if np.nanmax(errors) > 0 else ""
        return row | {"worst_setting": worst}

    def ranking(self, measures: Mapping[str, Array]) -> list[dict[str, Any]]:
        """Sort the measures and the baseline, the best first, by the sign-error that weighs the
        settings alike, and then by granulated τ and by Kendall's."""
        every = {**self._baseline, **measures}
        rows = [{"measure": name, **self._row(values)} for name, values in every.items()]

        def rank(row: dict[str, Any]) -> list[float]:
            scores = [row["sign_error_balanced"], -row["granulated_tau"], -row["kendall_tau"]]
            return list(np.nan_to_num(scores, nan=2))

        return sorted(rows, key=rank)

    def environments(self, measures: Mapping[str, Array]) -> Iterator[dict[str, Any]]:
        """Yield a row for each measure and each environment that has enough effective pairs."""
        runs = self._settings.to_dict("records")
        for name, values in {**self._baseline, **measures}.items():
            kept = self._has_gap & ~np.isnan(values)
            errors = self._design.sign_errors(values, kept)
            pairs = self._design.effective_pairs(kept)
            for index in np.flatnonzero(self._design.passing(kept)):
                first, second = (runs[run] for run in self._design.examples[index])
                varied = self._settings.columns[self._varied[index]]
                yield {
                    "measure": name,
                    "varied_setting": varied,
                    "varied_values": f"{first[varied]} and {second[varied]}",
                    "fixed_settings": ", ".join(f"{k}={first[k]}" for k in first if k != varied),
                    "sign_error": float(errors[index]),
                    "effective_pairs": float(pairs[index]),
                }


def _column(frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
    if name not in frame:
        hint = suggestion(name, list(map(str, frame.columns)))
        raise GenboundsError(f"The table has no column {name!r}. {hint}")
    if isinstance(frame[name], pd.DataFrame):
        raise GenboundsError(f"The table has two columns called {name!r}. Rename one.")
    return frame[name]


def _numbers(frame: pd.DataFrame, name: str) -> Array:
    try:
        return np.asarray(pd.to_numeric(_column(frame, name)).to_numpy(float, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise GenboundsError(f"The column {name!r} must hold numbers: {error}") from error


def scorecard(
    frame: pd.DataFrame,
    gap: str = "gap",
    measures: Sequence[str] | None = None,
    settings: Sequence[str] = (),
    test_size: int | str | None = None,
    seed: str = "seed",
) -> pd.DataFrame:
    """Rank measures that were computed elsewhere, by how well they order the networks' gaps.

    Args:
        frame: A row for each network. Rows with the same settings are repeats with other seeds.
        gap: The column with the test error minus the training error, as shares.
        measures: The columns to rank, in which larger means a larger predicted gap. By default all
            other columns of numbers. A missing value leaves its network out for that measure.
        settings: The columns along which the networks differ, such as the width.
        test_size: The number of test examples, or the column that holds it.
        seed: The column of seeds, if there is one. It serves only for the intervals.

    Returns:
        A row for each measure, the best first, with the columns of ``ranking.csv``. If a setting
        is called ``m``, the baseline 1/√m gets a row too.

    Raises:
        GenboundsError: If a column is missing or holds no numbers, or an argument is wrong.
    """
    if not isinstance(frame, pd.DataFrame) or not 2 <= len(frame) <= MAX_RUNS:
        raise GenboundsError(f"Give a DataFrame with a row for each of 2 to {MAX_RUNS:,} networks.")
    settings = [settings] if isinstance(settings, str) else list(dict.fromkeys(settings))
    if isinstance(test_size, str):
        sizes = _numbers(frame, test_size)
    else:
        sizes = np.full(len(frame), test_size if isinstance(test_size, Real) else 0, float)
    if not (sizes >= 1).all():
        raise GenboundsError("Give test_size, the number of test examples behind each gap.")
    if (np.abs(gaps := _numbers(frame, gap)) > 1).any():
        raise GenboundsError(f"{gap!r} goes beyond 1. Give the gaps as shares, not as percentages.")
    if measures is None:
        numeric = frame.select_dtypes("number").columns
        measures = [name for name in numeric if name not in (gap, test_size, seed, *settings)]
    names = [measures] if isinstance(measures, str) else measures
    varied = pd.DataFrame(
        {name: _column(frame, name).array for name in settings}, range(len(frame))
    )
    ranker = Ranker(varied, gaps, sizes, _column(frame, seed).to_numpy() if seed in frame else None)
    rows = ranker.ranking({name: _numbers(frame, name) for name in names})
    columns = list(dict.fromkeys([*RANKING, *(column for row in rows for column in row)]))
    return pd.DataFrame([{"worst_setting": "", "note": ""} | row for row in rows], columns=columns)
