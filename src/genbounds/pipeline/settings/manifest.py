"""The CSV file that lists networks trained elsewhere."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genbounds.core.errors import GenboundsError

FILES = ("final", "initial", "rows")
ARGUMENT = "args."
WORDS = {"true": True, "false": False}
DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
LOOSE_NUMBER = re.compile(r"[-+]?(\.\d+|\d+\.)")


@dataclass(frozen=True)
class Entry:
    """One network of a manifest, with absolute paths."""

    line: int
    final: str
    initial: str | None
    rows: str | None
    seed: int | None
    settings: dict[str, Any]
    """Its other columns. A blank cell is None."""


def _value(cell: str) -> Any:
    """Read a cell as a number, a truth value or a list if it spells one, and else as text."""
    if cell == "None":
        return None
    if cell.lower() in WORDS:
        return WORDS[cell.lower()]
    try:
        value = float(cell) if LOOSE_NUMBER.fullmatch(cell) else json.loads(cell.removeprefix("+"))
    except ValueError:
        return unicodedata.normalize("NFC", cell) or None
    is_infinite = isinstance(value, float) and not math.isfinite(value)
    return cell if is_infinite or isinstance(value, str) else value


def _records(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    from genbounds.data.delimited import read_delimited  # it loads pandas

    sheet = read_delimited(path, "final", header="first")
    names = [name.lower() if name.lower() in (*FILES, "seed") else name for name in sheet.names]
    if "final" not in names:
        raise GenboundsError(
            f"{path} has no column final. Its first line must name the columns, as in "
            "final,initial,lr."
        )
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise GenboundsError(f"{path} has two columns {twice[0]}. Rename one.")
    for frame in sheet.frames():
        for line, *cells in frame.map(str.strip).itertuples():
            if sheet.delimiter == ";":
                cells = [k.replace(",", ".") if DECIMAL_COMMA.fullmatch(k) else k for k in cells]
            # A column with no name is the index that pandas writes.
            yield line, {name: cell for name, cell in zip(names, cells, strict=False) if name}


def _entry(path: Path, line: int, cells: dict[str, str]) -> Entry:
    place, files = f"{path}, line {line}", {}
    for column in FILES:
        if written := cells.pop(column, ""):
            files[column] = str(file := path.parent / Path(written).expanduser())
            if not file.is_file():
                raise GenboundsError(f"{place}: there is no file {file}. Correct the path.")
    if "final" not in files:
        raise GenboundsError(f"{place}: final is blank. Name the trained weights.")
    seed = cells.pop("seed", "").removesuffix(".0")
    if seed and not seed.isdecimal():
        raise GenboundsError(f"{place}: the seed is {seed!r}. Give a whole number from 0.")
    settings = {name: _value(cell) for name, cell in cells.items()}
    others = (files.get("initial"), files.get("rows"), int(seed) if seed else None)
    return Entry(line, files["final"], *others, settings)


def read_manifest(path: Path) -> list[Entry]:
    try:
        entries = [_entry(path, line, cells) for line, cells in _records(path)]
    except OSError as error:
        raise GenboundsError(f"{path} cannot be read: {error.strerror}.") from error
    if not entries:
        raise GenboundsError(f"{path} lists no network. Add a line for each.")
    return entries
