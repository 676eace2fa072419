"""Inputs and labels from the cells of one or two tables, which then share their categories."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.lazy import MAX_NUMBERS
from genbounds.core.repeats import is_repeated
from genbounds.data.classes import target_fault
from genbounds.data.columns import (
    Column,
    Vectors,
    for_each,
    is_missing,
    missing_value,
    plain_number,
)
from genbounds.data.names import folded
from genbounds.data.sheet import Sheet

MOST_HIDDEN = 0.02  # This is a share of the rows.
WHOLE_NUMBER = re.compile(r"^\+?0*(\d+)(?:[.,]0*)?$")


@dataclass
class Table:
    """A table gathers the rows of sheets. Its fields up to ``columns`` come from the config."""

    ignore: Sequence[str]
    categories: Mapping[str, Sequence[str]]
    divisors: Mapping[str, float]
    decimal: str | None
    drops_missing: bool
    groups: str | None = None
    targets: tuple[float, float] | None = None
    text: str | None = None
    classes: Sequence[str] = ()
    columns: list[Column] = field(default_factory=list)
    cells: dict[str, list[str]] = field(default_factory=dict)
    """These are the cells of the columns that are no features: `label`, `groups` and `text`."""
    count: int = 0
    dropped: int = 0
    _scales: list[float] = field(default_factory=list)

    def add(self, sheet: Sheet, label: str | None, features: Sequence[str] | None) -> int:
        """Add a sheet and count its rows. By default a second sheet gives the first's columns."""
        roles = self._roles(sheet, label)
        ignored = {*map(sheet.column, self.ignore), *(k for r, k in roles.items() if r != "label")}
        listed = [sheet.column(name) for name in features or [k.name for k in self.columns]]
        others = [
            k for k in range(len(sheet.names)) if k not in roles.values() and k not in ignored
        ]
        chosen = [k for k in listed or others if k not in ignored and (listed or sheet.names[k])]
        if self.text is not None:
            chosen = []
        elif not chosen or roles["label"] in chosen:
            raise GenboundsError(
                f"{sheet.path}: the features must be columns other than {label!r}."
            )
        self._start(sheet, chosen)
        # A first column with no name is the index that pandas and R write.
        unnamed = [] if features else [k for k in others if k and not sheet.names[k]]
        mark = self.decimal or _decimal_mark(sheet, chosen or [roles.get("label")], unnamed)
        before, pairs = self.count, list(zip(self.columns, chosen, strict=True))
        for frame in sheet.frames(unnamed):
            if self.drops_missing:
                gaps = [column.gaps(frame[k]) for column, k in pairs]
                gaps += [for_each(frame[k], self._lacking(role), bool) for role, k in roles.items()]
                has_gap = np.any(gaps, axis=0)
                frame, self.dropped = frame[~has_gap], self.dropped + int(has_gap.sum())
            for column, k in pairs:
                column.add(frame[k], mark, sheet.path)
            for role, k in roles.items():
                self.cells.setdefault(role, []).extend(self._read(role, sheet, frame[k], mark))
            self.count += len(frame)
        if self.count == before:
            rows = "rows without a missing value" if self.dropped else "rows"
            raise GenboundsError(f"{sheet.path} has a header and no {rows} below it.")
        return self.count - before

    def _roles(self, sheet: Sheet, label: str | None) -> dict[str, int]:
        roles: dict[str, int] = {}
        for role, name in {"label": label, "groups": self.groups, "text": self.text}.items():
            if name is None:
                continue
            if (column := sheet.column(name)) in roles.values():
                raise GenboundsError(
                    f"{sheet.path}: `{role}` must be a column other than {name!r}."
                )
            if column in sheet.vectors:
                raise GenboundsError(
                    f"{sheet.path}: `{role}` names a column of lists. Name another."
                )
            roles[role] = column
        return roles

    def _lacking(self, role: str) -> Callable[[str], bool]:
        """A text may be any word, and so may a listed class, such as NA for North America."""
        if role == "text":
            return lambda text: not text.strip()
        known = {*map(folded, self.classes if role == "label" else ())}
        return lambda text: is_missing(text) and folded(text) not in known

    def names_a_gap(self) -> bool:
        """Tell whether a listed class would otherwise be a missing value."""
        return any(map(is_missing, self.classes))

    def _read(self, role: str, sheet: Sheet, cells: pd.Series, mark: str) -> Array:
        if (gaps := for_each(cells, self._lacking(role), bool)).any():
            first = for_each(cells[gaps], str.strip, object)[0]
            is_word = role == "label" and first and not self.targets
            otherwise = f" If {first!r} is a class, list all under `classes`." if is_word else ""
            place = f"{sheet.path}, row {cells.index[gaps][0]}"
            raise missing_value(place, sheet.names[cells.name], otherwise)
        if role == "text":
            return for_each(cells, lambda text: re.sub("\r\n?", "\n", text.strip()), object)
        if role == "groups":  # Ids that differ only in spelling are one, as splitting is unsafe.
            return for_each(cells, lambda text: WHOLE_NUMBER.sub(r"\1", folded(text)), object)
        labels = _labels(sheet, cells, mark)
        for line, text in zip(cells.index, labels, strict=True):
            if self.targets and (fault := target_fault(text, self.targets)):
                raise GenboundsError(f"{sheet.path}, row {line}: {fault}")
        return labels

    def _start(self, sheet: Sheet, chosen: list[int]) -> None:
        if not self.columns:
            declared = dict(sheet.words) | dict(self.categories)
            words = {sheet.column(name): known for name, known in declared.items()}
            scales = {sheet.column(name): divisor for name, divisor in self.divisors.items()}
            self.columns = [
                Vectors(sheet.names[k])
                if k in sheet.vectors
                else Column(sheet.names[k], words.get(k))
                for k in chosen
            ]
            self._scales = [scales.get(k, 1.0) for k in chosen]
        if [k in sheet.vectors for k in chosen] != [isinstance(k, Vectors) for k in self.columns]:
            raise GenboundsError(
                f"{sheet.path} gives {len(chosen)} columns, and the training set has "
                f"{len(self.columns)} or others. Name the same features in both."
            )

    def features(self) -> Array:
        ends = np.cumsum([0, *(column.width() for column in self.columns)]).tolist()
        if self.count * ends[-1] > MAX_NUMBERS:
            raise GenboundsError(
                f"{self.count:,} rows of {ends[-1]:,} features are over the limit of "
                f"{MAX_NUMBERS:,} numbers. List the columns with many words under `ignore`."
            )
        x = np.empty((self.count, ends[-1]), np.float32)
        for k, (column, scale) in enumerate(zip(self.columns, self._scales, strict=True)):
            with np.errstate(over="ignore"):
                x[:, ends[k] : ends[k + 1]] = column.features() / np.float64(scale)
        return x

    def encodings(self) -> list[dict[str, Any]]:
        """Describe each column, so that new rows can get the same features."""
        pairs = zip(self.columns, self._scales, strict=True)
        return [{"name": k.name, "words": k.words(), "divisor": scale} for k, scale in pairs]

    def ids(self, x: Array) -> list[str]:
        """Name the columns that look like ids, or without which many rows would repeat."""
        if not self.columns:
            return []
        apart = [column.tells_rows_apart() for column in self.columns]
        others = ~np.repeat(apart, [column.width() for column in self.columns])
        hide = any(apart) and others.any() and is_repeated(x[:, others]).mean() > MOST_HIDDEN
        # Without a header no name gives an id away, and it usually comes first.
        return [
            column.name
            for column, is_apart in zip(self.columns, apart, strict=True)
            if column.looks_like_id() or (is_apart and (hide or column.name == "0"))
        ]


def _labels(sheet: Sheet, cells: pd.Series, mark: str) -> Array:
    """Spell each label as Python would, if it is a number."""
    if (broken := for_each(cells, lambda text: bool({*text.strip()} & {*"\r\n"}), bool)).any():
        raise GenboundsError(
            f"{sheet.path}, row {cells.index[broken][0]}: the label runs over several lines. Look "
            "there for a stray quote."
        )
    mark = "." if cells.dtype.kind == "f" else mark
    return for_each(cells, lambda text: plain_number(text, mark) or text.strip(), object)


def _decimal_mark(sheet: Sheet, columns: Sequence[int | None], blank: Sequence[int]) -> str:
    mark, doubt = sheet.decimal_mark([k for k in columns if k is not None], blank)
    if doubt:
        raise GenboundsError(
            f"{sheet.path}, {doubt} has either a decimal mark or a thousands separator. "
            'Set `decimal: "."` or `decimal: ","` under data.'
        )
    return mark
