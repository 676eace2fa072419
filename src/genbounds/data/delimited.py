"""Delimited text, as people and spreadsheets save it: perhaps under a title, and ragged."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

import pandas as pd

from genbounds.core.errors import GenboundsError
from genbounds.core.text import decoded
from genbounds.data.columns import is_number
from genbounds.data.formats import content_of
from genbounds.data.header import DELIMITERS, HEADER_WITHIN, Layout, Line, find_header
from genbounds.data.sheet import Sheet

CHUNK_CELLS = 2**20  # Cells take ten times as much memory as text as they do as numbers.
MIN_CHUNK_ROWS = 1000
STRAY_QUOTE = "If its quotes are plain text, set `quotes: false` under data"


@dataclass(frozen=True)
class _Text:
    """A file's text, with one way of splitting it."""

    content: bytes
    delimiter: str
    quoting: Literal[0, 3]

    def lines(self) -> Iterator[str]:
        lines = io.TextIOWrapper(io.BytesIO(self.content), "utf-8")
        return (" ".join(k.split()) + "\n" for k in lines) if self.delimiter == " " else lines

    def rows(self) -> Iterator[list[str]]:
        """Split rows of any width, which pandas must be told. Faults are left for it to report."""
        with suppress(csv.Error):
            yield from csv.reader(
                self.lines(), delimiter=self.delimiter, skipinitialspace=True, quoting=self.quoting
            )

    def first_lines(self) -> list[Line]:
        """Give the rows among which the header lies."""
        rows = enumerate(([cell.strip() for cell in row] for row in self.rows()), 1)
        return [*islice(((line, row) for line, row in rows if any(row)), HEADER_WITHIN)]


def _chunks(path: Path, text: _Text, after: int) -> Iterator[pd.DataFrame]:
    """Read the cells as text, since one cell can settle how all others spell a number."""
    width = max(map(len, text.rows()))
    try:
        for frame in pd.read_csv(
            io.BytesIO("".join(text.lines()).encode() if text.delimiter == " " else text.content),
            sep=text.delimiter,
            quoting=text.quoting,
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
        raise GenboundsError(
            f"{path}, {fault}. Look for an unclosed quote. {STRAY_QUOTE}."
        ) from error


def _check_quotes(text: _Text, sheet: Sheet, label: str) -> None:
    """Refuse a cell with line breaks whose lines could be rows, as between two stray quotes."""
    labels, broken, line, column = set(), {}, 1, sheet.find(label)
    for row in text.rows():
        if (joined := text.delimiter.join(row)).count("\n"):
            broken[line] = joined
        elif column is not None and column < len(row):
            labels.add(row[column].strip())
        line += 1 + joined.count("\n")
    are_numbers = 2 * sum(map(is_number, labels)) >= len(labels) > 1

    def could_be_row(part: str) -> bool:
        if len(cells := [k.strip() for k in part.split(text.delimiter)]) != len(sheet.names):
            return False
        return (
            column is None or cells[column] in labels or (are_numbers and is_number(cells[column]))
        )

    for line, joined in broken.items():
        if sum(map(could_be_row, joined.split("\n"))) > 1:
            last = line + joined.count("\n")
            raise GenboundsError(
                f"{sheet.path}, line {line}: a quote opens a cell that runs to line {last}, and "
                f"those lines look like rows. {STRAY_QUOTE}. If that is one cell, set "
                "`quotes: true`."
            )


def _label_and_text(path: Path, text: str) -> Sheet:
    lines = pd.Series(io.StringIO(text, newline=None), dtype=object).str.strip()
    lines.index += 1
    frame = lines[lines != ""].str.split(n=1, expand=True).reindex(columns=[0, 1])
    return Sheet(path, ["0", "1"], lambda: [frame], " ")


def read_delimited(path: Path, layout: Layout) -> Sheet:
    """Read a table of data, or a manifest."""
    whole = decoded(content_of(path)).replace("\0", "\ufffd")  # pandas ends a cell at NUL.
    if layout.skip:  # Blank lines take their place, so that the others keep their numbers.
        whole = "\n" * layout.skip + "".join(islice(io.StringIO(whole, None), layout.skip, None))
    if layout.delimiter == "first_space":
        return _label_and_text(path, whole)
    quoting: Literal[0, 3] = csv.QUOTE_NONE if layout.quotes is False else csv.QUOTE_MINIMAL
    tried = [DELIMITERS[layout.delimiter]] if layout.delimiter else DELIMITERS.values()
    content = whole.encode()
    texts = {delimiter: _Text(content, delimiter, quoting) for delimiter in tried}
    firsts = {k: lines for k, text in texts.items() if (lines := text.first_lines())}
    between, (line, names) = find_header(path, firsts, layout)
    sheet = Sheet(path, names, partial(_chunks, path, texts[between], line), between)
    if layout.quotes is None and b'"' in content:
        _check_quotes(texts[between], sheet, layout.label)
    return sheet
