"""Features and labels from CSV and TSV files, as people and spreadsheets save them."""

import codecs
import csv
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.data.names import folded, position
from genbounds.data.numbers import number

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50
LARGEST = float(np.finfo(np.float32).max)
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?"}


@dataclass(frozen=True)
class Table:
    path: Path
    encoding: str
    delimiter: str

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that are not empty, each with its line number."""
        with self.path.open(encoding=self.encoding, errors="replace", newline="") as file:
            reader = csv.reader(file, delimiter=self.delimiter, skipinitialspace=True)
            try:
                for row in reader:
                    if any(cell.strip() for cell in row):
                        yield reader.line_num, row
            except csv.Error as error:
                raise GenboundsError(
                    f"{self.path}, row {reader.line_num}: {error}. Look for an unclosed quote."
                ) from error


def read_table(
    path: Path, label: str, features: Sequence[str] | None, decimal: str | None
) -> tuple[Array, Array]:
    """All columns but the label are features, unless ``features`` names some."""
    table, header_line, header = find_header(path, label)
    label_column = position(path, "column", label, header)
    columns = [position(path, "column", name, header) for name in features or ()]
    columns = columns or [i for i, name in enumerate(header) if i != label_column and name]
    if not columns or label_column in columns:
        raise GenboundsError(f"{path}: the features must be columns other than {label!r}.")
    unnamed = [] if features else [i for i, name in enumerate(header) if not name]

    def body() -> Iterator[tuple[int, list[str]]]:
        for line, row in table.rows():
            if line <= header_line:
                continue
            for column in (*unnamed, *range(len(header), len(row))):
                if column < len(row) and row[column].strip():
                    raise GenboundsError(
                        f"{path}, row {line}, column {column + 1}: {row[column]!r} is in a column "
                        "with no name. Remove it, or list the columns to use under `features`."
                    )
            yield line, row + [""] * (len(header) - len(row))

    mark = decimal or _decimal_mark(table, header, columns, body())
    values, labels = array("f"), []
    for line, row in body():
        for column in columns:
            value = number(row[column], mark)
            if value is None or abs(value) > LARGEST:
                raise _bad_cell(path, line, header[column], row[column], mark)
            values.append(value)
        text = row[label_column].strip()
        if text.casefold() in MISSING:
            raise _bad_cell(path, line, header[label_column], text, mark)
        value = number(text, mark)
        labels.append(text if value is None else repr(value))
    if not labels:
        raise GenboundsError(f"{path} has a header and no rows below it.")
    return np.frombuffer(values, np.float32).reshape(len(labels), -1), np.array(labels, object)


def feature_names(path: Path, label: str) -> list[str]:
    _, _, header = find_header(path, label)
    label_column = position(path, "column", label, header)
    return [name for column, name in enumerate(header) if name and column != label_column]


def _bad_cell(path: Path, line: int, column: str, text: str, mark: str) -> GenboundsError:
    place = f"{path}, row {line}, column {column!r}"
    if text.strip().casefold() in MISSING:
        return GenboundsError(f"{place}: the value is missing. Fill it in or remove the row.")
    return GenboundsError(
        f"{place}: {text!r} is not a float32 number with the decimal mark {mark!r}. Correct it, "
        "or list the columns to use under `features`."
    )


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return "utf-16"
    try:
        with path.open(encoding="utf-8") as text:
            while text.read(2**20):
                pass
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def find_header(path: Path, label: str) -> tuple[Table, int, list[str]]:
    """The widest of the first rows that name the label; a title above it is narrower."""
    encoding = _encoding(path)
    best = None
    for delimiter in DELIMITERS:
        table = Table(path, encoding, delimiter)
        for line, row in islice(table.rows(), HEADER_WITHIN):
            names = [cell.strip() for cell in row]
            width = sum(map(bool, names))
            rank = (width > 1 and folded(label) in map(folded, names), width, -line)
            if best is None or rank > best[0]:
                best = rank, (table, line, names)
    if best is None:
        raise GenboundsError(f"{path} is empty.")
    return best[1]


def _decimal_mark(
    table: Table, header: list[str], columns: list[int], body: Iterator[tuple[int, list[str]]]
) -> str:
    """Settled by the first number that can be read in only one way."""
    doubt = ""
    for line, row in body:
        for column in columns:
            text = row[column]
            if "." not in text and "," not in text:
                continue
            with_point, with_comma = number(text, "."), number(text, ",")
            if (with_point is None) != (with_comma is None):
                return "," if with_point is None else "."
            if with_point != with_comma and ("," in text or table.delimiter == ";"):
                doubt = doubt or f"row {line}, column {header[column]!r}: {text!r}"
    if doubt:
        raise GenboundsError(
            f"{table.path}, {doubt} has either a decimal mark or a thousands separator. "
            'Set `decimal: "."` or `decimal: ","` under data.'
        )
    return "."
