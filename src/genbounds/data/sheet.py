"""A table's names and cells, whichever format they came from."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from genbounds.core.errors import GenboundsError
from genbounds.data.columns import number
from genbounds.data.names import folded, position


def as_position(wanted: str, width: int) -> int | None:
    """Read a column's name as a position, where 0 is the first and −1 the last."""
    is_within = re.fullmatch(r"-?\d{1,9}", wanted) and -width <= int(wanted) < width
    return int(wanted) % width if is_within else None


@dataclass(frozen=True)
class Sheet:
    path: Path
    names: list[str]
    """A table without a header has its positions as names."""
    chunks: Callable[[], Iterable[pd.DataFrame]]
    """This reads the rows below the header. Columns go by position, and rows by their number."""
    delimiter: str = ","
    words: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The categories that the file itself declares for each column."""
    vectors: Collection[int] = ()
    """Each cell of these columns is a list of numbers."""

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, name in enumerate(self.names):
            places[folded(name)].append(place)
        return places

    def find(self, wanted: str) -> int | None:
        """Find a column by its name or, failing that, by its position."""
        if not (places := self._places.get(folded(wanted))):
            return as_position(wanted, len(self.names))
        return position(self.path, "column", wanted, self.names) if places[1:] else places[0]

    def column(self, wanted: str) -> int:
        if (index := self.find(wanted)) is not None:
            return index
        if self.names == [*map(str, range(len(self.names)))]:
            raise GenboundsError(
                f"{self.path} has no column {wanted!r}. Give a position from 0 to "
                f"{len(self.names) - 1}, or -1 for the last."
            )
        return position(self.path, "column", wanted, self.names)

    def frames(self, blank: Sequence[int] = ()) -> Iterator[pd.DataFrame]:
        """Yield the chunks, and refuse a cell beyond the header or in the columns ``blank``."""
        for frame in self.chunks():
            for column in (*blank, *frame.columns[len(self.names) :]):
                for line, cell in frame[column].dropna().drop_duplicates().items():
                    if str(cell).strip():
                        remedy = "list the `features`" if column in blank else "quote its cell"
                        raise GenboundsError(
                            f"{self.path}, row {line}, column {column + 1}: {cell!r} is in a "
                            f"column with no name. Name it, remove it, or {remedy}."
                        )
            yield frame

    def decimal_mark(self, columns: Sequence[int], blank: Sequence[int] = ()) -> tuple[str, str]:
        """Take the mark of the first number in these columns that can be read in only one way.

        If there is none, also name the first that can be read in both.
        """
        doubt, columns = "", [k for k in columns if k not in self.vectors]
        for frame in (whole[columns] for whole in self.frames(blank)) if columns else ():
            if any(dtype.kind == "f" for dtype in frame.dtypes):
                return ".", ""
            frame = frame.select_dtypes(exclude="number")
            for line, row in zip(frame.index, frame.to_numpy(), strict=True):
                for column, text in zip(frame.columns, map(str, row), strict=True):
                    if "." not in text and "," not in text:
                        continue
                    with_point, with_comma = number(text, "."), number(text, ",")
                    if (with_point is None) != (with_comma is None):
                        return "," if with_point is None else ".", ""
                    if with_point != with_comma and ("," in text or self.delimiter == ";"):
                        doubt = doubt or f"row {line}, column {self.names[column]!r}: {text!r}"
        return ".", doubt
