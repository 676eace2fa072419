"""Delimited text, as people and spreadsheets save it: perhaps under a title, and ragged."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import pandas as pd

from genbounds.core.errors import GenboundsError
from genbounds.core.text import decoded
from genbounds.data.columns import is_missing, is_number
from genbounds.data.formats import content_of
from genbounds.data.names import folded
from genbounds.data.sheet import Sheet, as_position

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
HEADER_WITHIN = 50
CHUNK_CELLS = 2**20  # cells take ten times as much memory as text as they do as numbers
MIN_CHUNK_ROWS = 1000

Line = tuple[int, list[str]]
"""A row's number, and its cells."""


def _lines(text: bytes, delimiter: str) -> Iterator[str]:
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8")
    return (" ".join(line.split()) + "\n" for line in lines) if delimiter == " " else lines


def _rows(text: bytes, delimiter: str) -> Iterator[list[str]]:
    """Split rows of any width, which pandas must be told. Faults are left for it to report."""
    with suppress(csv.Error):
        yield from csv.reader(_lines(text, delimiter), delimiter=delimiter, skipinitialspace=True)


def _chunks(path: Path, text: bytes, delimiter: str, after: int) -> Iterator[pd.DataFrame]:
    """Read the cells as text, since one cell can settle how all others spell a number."""
    width = max(map(len, _rows(text, delimiter)))
    text = "".join(_lines(text, " ")).encode() if delimiter == " " else text
    try:
        for frame in pd.read_csv(
            io.BytesIO(text),
            sep=delimiter,
            names=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            chunksize=max(CHUNK_CELLS // width, MIN_CHUNK_ROWS),
        ):
            frame.index += 1
            is_filled = [bool("".join(row).strip()) for row in frame.to_numpy().tolist()]
            yield frame[(frame.index > after) & is_filled]
    except pd.errors.ParserError as error:
        fault = str(error).strip()
        if start := re.search(r"EOF inside string starting at row (\d+)", fault):
            fault = f"row {int(start[1]) + 1}: a quote is opened and never closed"
        raise GenboundsError(f"{path}, {fault}. Look for an unclosed quote.") from error


def _first_lines(text: bytes, delimiter: str) -> list[Line]:
    """Give the rows among which the header lies."""
    rows = ([cell.strip() for cell in row] for row in _rows(text, delimiter))
    return [*islice(((line, row) for line, row in enumerate(rows, 1) if any(row)), HEADER_WITHIN)]


def _width(row: list[str]) -> int:
    """Count a row's filled cells, and the nameless index that pandas and R write."""
    return sum(map(bool, row)) + (len(row) > 2 and not row[0] and all(row[1:]))


def _counts_up(row: list[str]) -> bool:
    """Say whether a row is the header that pandas gives to unnamed columns."""
    names = row if row[0] else row[1:]
    return any(names == [str(k + first) for k in range(len(names))] for first in (0, 1))


def _is_data(header: Line, lines: list[Line], label: str) -> bool:
    """Say whether the row that would be the header may well be an example."""
    (line, names), named = header, [*map(folded, header[1])]
    above = [row for other, row in lines if other < line]
    below = [row for other, row in lines if other > line and len(row) == len(names)]
    if not below or _counts_up(names):
        return False
    column = (
        named.index(folded(label)) if folded(label) in named else as_position(label, len(names))
    )
    known = [
        (name, cell) for name, cell in zip(names, below[0], strict=True) if not is_missing(name)
    ]
    if any(is_number(cell) and not is_number(name) for name, cell in known):
        return False  # a word above numbers is a name
    if column is not None and any(row[column] == names[column] and row != names for row in below):
        return True
    kinds = [*map(is_number, names)]
    if not any(kinds) or any(
        is_number(k) and not (is_number(c) or is_missing(c)) for k, c in known
    ):
        return False
    is_sure = folded(label) in named and as_position(label, len(names)) is None
    return not is_sure or kinds in ([*map(is_number, row)] for row in above)


def _with_header(
    path: Path, firsts: dict[str, list[Line]], label: str, declared: bool
) -> tuple[str, Line]:
    """Choose the widest of the first rows that name the label, as a title is narrower."""

    def rank(found: tuple[str, Line]) -> tuple[bool, bool, int, int]:
        delimiter, (line, row) = found
        has_label = _width(row) > 1 and folded(label) in map(folded, row)
        if has_label and as_position(label, len(row)) is not None:
            # Under an example, or the header, it is a value that happens to equal the position.
            wide = [k for n, k in firsts[delimiter] if n < line and _width(k) >= _width(row)]
            has_label = not wide or (_counts_up(row) and not any(map(is_number, chain(*wide))))
        return _width(row) > 1 and delimiter != " ", has_label, _width(row), -line

    candidates = [(delimiter, line) for delimiter, lines in firsts.items() for line in lines]
    delimiter, header = max(candidates, key=rank)
    if not declared and _is_data(header, firsts[delimiter], label):
        raise GenboundsError(
            f"{path} seems to have no header: row {header[0]} looks like an example. Set `header: "
            "false` under data, and give `label` as a position from 0, or -1 for the last. If that "
            "row does name the columns, set `header: true`."
        )
    return delimiter, header


def _without_header(path: Path, firsts: dict[str, list[Line]]) -> tuple[str, Line]:
    splitting = [k for k, lines in firsts.items() if all(len(row) > 1 for _, row in lines[:2])]
    # Spaces after a comma or inside a word split a row too, but not into numbers alone.
    spaced = firsts[" "][0][1] if " " in splitting else []
    by_spaces = (
        all(is_number(cell) and not cell.endswith(",") for cell in spaced[:-1])
        and "\t" not in splitting
    )
    splitting = [k for k in splitting if k != " " or by_spaces] or splitting or list(firsts)[:1]
    if len(splitting) > 1:
        names = " or ".join(name for name, k in DELIMITERS.items() if k in splitting)
        raise GenboundsError(f"{path} can be split in two ways. Set `delimiter` to {names}.")
    first = firsts[splitting[0]][0][1]
    width = len(first) - all(not row[-1] for _, row in firsts[splitting[0]])  # a closing delimiter
    return splitting[0], (0, [*map(str, range(width))])


def _first_with(firsts: dict[str, list[Line]], name: str) -> tuple[str, Line]:
    """Choose the first row that has this name, which may be its only one."""

    def rank(found: tuple[str, Line]) -> tuple[bool, bool, int, int]:
        delimiter, (line, row) = found
        return delimiter != " ", name in map(folded, row), -line, len(row)

    return max(((k, line) for k in firsts for line in firsts[k]), key=rank)


def read_delimited(
    path: Path, label: str, header: bool | Literal["first"] | None, delimiter: str | None = None
) -> Sheet:
    """Read a table of data or a manifest, whose header is the ``first`` row that names the label.

    If ``header`` is None, there must be one, and a row that looks like an example is refused.
    """
    text = decoded(content_of(path)).replace("\0", "\ufffd").encode()  # pandas ends a cell at NUL
    tried = [DELIMITERS[delimiter]] if delimiter else DELIMITERS.values()
    if not (firsts := {k: lines for k in tried if (lines := _first_lines(text, k))}):
        raise GenboundsError(f"{path} is empty, or is no table.")
    if header is False:
        between, (line, names) = _without_header(path, firsts)
    elif header == "first":
        between, (line, names) = _first_with(firsts, label)
    else:
        between, (line, names) = _with_header(path, firsts, label, bool(header))
    return Sheet(path, names, partial(_chunks, path, text, between, line), between)
