"""Features and labels from the cells of one or two tables, which then share their categories."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.repeats import is_repeated
from genbounds.data.classes import target_fault
from genbounds.data.columns import Column, for_each, is_missing, missing_value, number
from genbounds.data.dataset import MAX_NUMBERS
from genbounds.data.names import folded
from genbounds.data.sheet import Sheet

MOST_HIDDEN = 0.02  # of the rows
WHOLE_NUMBER = re.compile(r"^\+?0*(\d+)(?:[.,]0*)?$")


@dataclass
class Table:
    """A table gathers the rows of sheets. Its first seven fields come from the config."""

    ignore: Sequence[str]
    categories: Mapping[str, Sequence[str]]
    divisors: Mapping[str, float]
    decimal: str | None
    drops_missing: bool
    groups: str | None = None
    targets: tuple[float, float] | None = None
    columns: list[Column] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    group_ids: list[str] = field(default_factory=list)
    dropped: int = 0
    _scales: list[float] = field(default_factory=list)

    def add(self, sheet: Sheet, label: str, features: Sequence[str] | None) -> int:
        """Add a sheet and count its rows. By default a second sheet gives the first's columns."""
        label_column, ignored = sheet.column(label), {*map(sheet.column, self.ignore)}
        by_group = [] if self.groups is None else [sheet.column(self.groups)]
        if label_column in by_group:
            raise GenboundsError(f"{sheet.path}: `groups` must be a column other than {label!r}.")
        ignored.update(by_group)
        listed = [sheet.column(name) for name in features or [k.name for k in self.columns]]
        others = [k for k in range(len(sheet.names)) if k != label_column and k not in ignored]
        chosen = [k for k in listed or others if k not in ignored and (listed or sheet.names[k])]
        if not chosen or label_column in chosen:
            raise GenboundsError(
                f"{sheet.path}: the features must be columns other than {label!r}."
            )
        self._start(sheet, chosen)
        # A first column with no name is the index that pandas and R write.
        unnamed = [] if features else [k for k in others if k and not sheet.names[k]]
        mark = self.decimal or _decimal_mark(sheet, (k[chosen] for k in sheet.frames(unnamed)))
        before, pairs = len(self.labels), list(zip(self.columns, chosen, strict=True))
        for frame in sheet.frames(unnamed):
            if self.drops_missing:
                gaps = np.any([column.gaps(frame[k]) for column, k in pairs], axis=0)
                for k in (label_column, *by_group):
                    gaps |= for_each(frame[k], is_missing, bool)
                frame, self.dropped = frame[~gaps], self.dropped + int(gaps.sum())
            for column, k in pairs:
                column.add(frame[k], mark, sheet.path)
            self.labels.extend(labels := _labels(sheet, frame[label_column], mark))
            for line, text in zip(frame.index, labels, strict=True):
                if self.targets and (fault := target_fault(text, self.targets)):
                    raise GenboundsError(f"{sheet.path}, row {line}: {fault}")
            for k in by_group:
                self.group_ids.extend(_group_ids(sheet, frame[k]))
        if len(self.labels) == before:
            rows = "rows without a missing value" if self.dropped else "rows"
            raise GenboundsError(f"{sheet.path} has a header and no {rows} below it.")
        return len(self.labels) - before

    def _start(self, sheet: Sheet, chosen: list[int]) -> None:
        if not self.columns:
            declared = dict(sheet.words) | dict(self.categories)
            words = {sheet.column(name): known for name, known in declared.items()}
            scales = {sheet.column(name): divisor for name, divisor in self.divisors.items()}
            self.columns = [Column(sheet.names[k], words.get(k)) for k in chosen]
            self._scales = [scales.get(k, 1.0) for k in chosen]
        if len(chosen) != len(self.columns):
            raise GenboundsError(
                f"{sheet.path} gives {len(chosen)} columns, and the training set has "
                f"{len(self.columns)}. Name the same features in both."
            )

    def features(self) -> Array:
        ends = np.cumsum([0, *(column.width() for column in self.columns)]).tolist()
        if len(self.labels) * ends[-1] > MAX_NUMBERS:
            raise GenboundsError(
                f"{len(self.labels):,} rows of {ends[-1]:,} features are over the limit of "
                f"{MAX_NUMBERS:,} numbers. List the columns with many words under `ignore`."
            )
        x = np.empty((len(self.labels), ends[-1]), np.float32)
        for k, (column, scale) in enumerate(zip(self.columns, self._scales, strict=True)):
            with np.errstate(over="ignore"):
                x[:, ends[k] : ends[k + 1]] = column.features() / np.float64(scale)
        return x

    def ids(self, x: Array) -> list[str]:
        """Name the columns that look like ids, or without which many rows would repeat."""
        apart = [column.tells_rows_apart() for column in self.columns]
        others = ~np.repeat(apart, [column.width() for column in self.columns])
        hide = any(apart) and others.any() and is_repeated(x[:, others]).mean() > MOST_HIDDEN
        pairs = zip(self.columns, apart, strict=True)
        return [k.name for k, is_apart in pairs if k.looks_like_id() or (is_apart and hide)]


def _require_filled(sheet: Sheet, cells: pd.Series) -> None:
    if (gaps := for_each(cells, is_missing, bool)).any():
        raise missing_value(f"{sheet.path}, row {cells.index[gaps][0]}", sheet.names[cells.name])


def _group_ids(sheet: Sheet, cells: pd.Series) -> Array:
    """Ids that differ only in their spelling are one group, as splitting one would be unsafe."""
    _require_filled(sheet, cells)
    return for_each(cells, lambda text: WHOLE_NUMBER.sub(r"\1", folded(text)), object)


def _labels(sheet: Sheet, cells: pd.Series, mark: str) -> Array:
    """Spell each label as Python would, if it is a number."""
    _require_filled(sheet, cells)
    if (broken := for_each(cells, lambda text: bool({*text.strip()} & {*"\r\n"}), bool)).any():
        raise GenboundsError(
            f"{sheet.path}, row {cells.index[broken][0]}: the label runs over several lines. Look "
            "there for a stray quote."
        )
    mark = "." if cells.dtype.kind == "f" else mark
    return for_each(
        cells, lambda k: k.strip() if (v := number(k, mark)) is None else repr(v), object
    )


def _decimal_mark(sheet: Sheet, frames: Iterable[pd.DataFrame]) -> str:
    """Take the mark of the first number that can be read in only one way."""
    doubt = ""
    for frame in frames:
        if any(dtype.kind == "f" for dtype in frame.dtypes):
            return "."
        frame = frame.select_dtypes(exclude="number")
        for line, row in zip(frame.index, frame.to_numpy(), strict=True):
            for column, text in zip(frame.columns, map(str, row), strict=True):
                if "." not in text and "," not in text:
                    continue
                with_point, with_comma = number(text, "."), number(text, ",")
                if (with_point is None) != (with_comma is None):
                    return "," if with_point is None else "."
                if with_point != with_comma and ("," in text or sheet.delimiter == ";"):
                    doubt = doubt or f"row {line}, column {sheet.names[column]!r}: {text!r}"
    if doubt:
        raise GenboundsError(
            f"{sheet.path}, {doubt} has either a decimal mark or a thousands separator. "
            'Set `decimal: "."` or `decimal: ","` under data.'
        )
    return "."
