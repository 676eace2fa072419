"""The CSV file that lists networks trained elsewhere."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from genbounds.core.errors import GenboundsError

FILES = ("final", "initial", "rows")
ARGUMENT = "args."
WORDS = {"true": True, "false": False}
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
    epoch: float | None = None
    """The final weights are from this epoch, if a file's name tells."""
    earlier: Mapping[float, str] = field(default_factory=dict)
    """These are the files from earlier in its training, by epoch."""
    found_as: str = ""
    """This tells the user which files make the run, where no manifest does."""


def value_of(cell: str) -> Any:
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
    # These load pandas.
    from genbounds.data.columns import plain_number
    from genbounds.data.delimited import read_delimited
    from genbounds.data.header import Layout

    sheet = read_delimited(path, Layout("final", header="first"))
    names = [name.lower() if name.lower() in (*FILES, "seed") else name for name in sheet.names]
    if "final" not in names:
        raise GenboundsError(
            f"{path} has no column final. Its first line must name the columns, as in "
            "final,initial,lr."
        )
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise GenboundsError(f"{path} has two columns {twice[0]}. Rename one.")
    mark = sheet.decimal_mark([k for k, name in enumerate(names) if name not in FILES])[0]

    def spelt(cell: str) -> str:
        """Between commas, a cell such as 128,256 is more likely two widths than one number."""
        if sheet.delimiter == "," and "." not in cell:
            return cell
        has_decimal_comma = sheet.delimiter == ";" and "," in cell and "." not in cell
        marks = ",." if mark == "," or has_decimal_comma else ".,"
        return plain_number(cell, marks[0]) or plain_number(cell, marks[1]) or cell

    for frame in sheet.frames():
        for line, *cells in frame.map(lambda cell: spelt(cell.strip())).itertuples():
            # A column with no name is the index that pandas writes.
            yield line, {name: cell for name, cell in zip(names, cells, strict=False) if name}


def _entry(path: Path, line: int, cells: dict[str, str]) -> Entry:
    place, files = f"{path}, line {line}", {}
    for column in FILES:
        if written := cells.pop(column, ""):
            files[column] = str(file := path.parent / Path(written).expanduser())
            if not file.exists():
                raise GenboundsError(f"{place}: there is no file {file}. Correct the path.")
    if "final" not in files:
        raise GenboundsError(f"{place}: final is blank. Name the trained weights.")
    seed = cells.pop("seed", "").removesuffix(".0")
    if seed and not seed.isdecimal():
        raise GenboundsError(f"{place}: the seed is {seed!r}. Give a whole number from 0.")
    settings = {name: value_of(cell) for name, cell in cells.items()}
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
