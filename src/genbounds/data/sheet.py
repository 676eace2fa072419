"""A table's names and cells, whichever format they came from."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from genbounds.core.errors import GenboundsError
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

    def column(self, wanted: str) -> int:
        """Find a column by its name or, failing that, by its position."""
        is_named = folded(wanted) in map(folded, self.names)
        if not is_named and (index := as_position(wanted, len(self.names))) is not None:
            return index
        if not is_named and self.names == [*map(str, range(len(self.names)))]:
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
