"""A table's cells as text, whichever format they came from."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from genbounds.core.errors import GenboundsError
from genbounds.data.names import folded, position

Line = tuple[int, list[str]]
"""Its number in the file, and its cells."""


def as_position(wanted: str, width: int) -> int | None:
    """From 0, and −1 is the last."""
    is_within = re.fullmatch(r"-?\d{1,9}", wanted) and -width <= int(wanted) < width
    return int(wanted) % width if is_within else None


@dataclass(frozen=True)
class Sheet:
    path: Path
    names: list[str]
    """Without a header, the positions."""
    lines: Callable[[], Iterator[Line]]
    """Those below the header that are not empty."""
    delimiter: str = ","
    words: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The categories that the file itself declares, by column."""

    def column(self, wanted: str) -> int:
        """By its name or, failing that, by its position."""
        is_named = folded(wanted) in map(folded, self.names)
        if not is_named and (index := as_position(wanted, len(self.names))) is not None:
            return index
        if not is_named and self.names == [*map(str, range(len(self.names)))]:
            raise GenboundsError(
                f"{self.path} has no column {wanted!r}. Give a position from 0 to "
                f"{len(self.names) - 1}, or -1 for the last."
            )
        return position(self.path, "column", wanted, self.names)
