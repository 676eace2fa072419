"""Find the row that names a table's columns, and the delimiter with which it does."""

from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from genbounds.core.errors import GenboundsError
from genbounds.data.columns import is_missing, is_number
from genbounds.data.names import folded
from genbounds.data.sheet import as_position

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
HEADER_WITHIN = 50

Line = tuple[int, list[str]]
"""A row's number, and its cells."""


class Layout(NamedTuple):
    """What the user says of a table."""

    label: str
    header: bool | Literal["first"] | None = None
    """With None there must be one, and a row that looks like an example is refused. A manifest's
    is the ``first`` row that names the label."""
    delimiter: str | None = None
    skip: int = 0
    quotes: bool | None = None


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


def _short_start(path: Path, lines: list[Line], full: Line) -> GenboundsError:
    (line, row), (start, cells) = lines[0], full
    return GenboundsError(
        f"{path}, line {line} has {_width(row)} cells, and line {start} has {len(cells)}. If the "
        f"examples start at line {start}, set `skip: {start - 1}` and `header: false` under data. "
        f"Otherwise correct line {line}."
    )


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
    is_data = _is_data(header, firsts[delimiter], label)
    if declared and is_data and header != firsts[delimiter][0] and all(map(is_number, header[1])):
        raise _short_start(path, firsts[delimiter], header)
    if is_data and not declared:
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
    widest = max(firsts, key=lambda k: (k != " ", len(firsts[k][-1][1])))
    splitting = [k for k in splitting if k != " " or by_spaces] or splitting or [widest]
    if len(splitting) > 1:
        names = " or ".join(name for name, k in DELIMITERS.items() if k in splitting)
        raise GenboundsError(f"{path} can be split in two ways. Set `delimiter` to {names}.")
    lines = firsts[splitting[0]]
    first, full = lines[0][1], max(lines, key=lambda line: _width(line[1]))
    if len(first) < _width(full[1]) and 2 * sum(len(k) > len(first) for _, k in lines) > len(lines):
        raise _short_start(path, lines, full)
    width = len(first) - all(not row[-1] for _, row in lines)  # Each row may end in a delimiter.
    return splitting[0], (0, [*map(str, range(width))])


def _first_with(firsts: dict[str, list[Line]], name: str) -> tuple[str, Line]:
    """Choose the first row that has this name, which may be its only one."""

    def rank(found: tuple[str, Line]) -> tuple[bool, bool, int, int]:
        delimiter, (line, row) = found
        return delimiter != " ", name in map(folded, row), -line, len(row)

    return max(((k, line) for k in firsts for line in firsts[k]), key=rank)


def find_header(path: Path, firsts: dict[str, list[Line]], layout: Layout) -> tuple[str, Line]:
    """``firsts`` has the first rows, as each delimiter splits them."""
    if not firsts:
        raise GenboundsError(f"{path} is empty, or is no table.")
    if layout.header is False:
        return _without_header(path, firsts)
    if layout.header == "first":
        return _first_with(firsts, layout.label)
    return _with_header(path, firsts, layout.label, bool(layout.header))
