"""A table of certificates beside the rows that its jobs stored: every cell, and no row missing."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from genbounds.core.errors import GenboundsError
from genbounds.store.containment import in_cache
from genbounds.store.layout import CACHE, LISTINGS, STAMPS
from genbounds.store.rows import RowsFile

Cells = Mapping[str, str]


def _same(cell: str, stored: Any) -> bool:
    """A spreadsheet may have respelt it."""
    if stored is None or (isinstance(stored, float) and not math.isfinite(stored)):
        return not cell
    if isinstance(stored, bool):
        return cell.lower() == str(stored).lower()
    if isinstance(stored, str):
        return stored in (cell, cell.removeprefix("'"))
    try:
        return math.isclose(float(cell), stored, rel_tol=1e-13)
    except ValueError:
        return False


def lists_certificates(study: Path, table: str) -> bool:
    listing = study / LISTINGS[table]
    return listing.exists() and listing.read_text(encoding="utf-8") != "[]"


def _unlisted(root: Path, study: Path) -> Iterator[tuple[dict[str, Any], str]]:
    """An older folder names its files, and these know their run's size and seed."""
    for path in json.loads((study / STAMPS / "used.json").read_text(encoding="utf-8")):
        if path.startswith((f"{CACHE}/certify/", f"{CACHE}/private_bound/")):
            file = RowsFile(in_cache(root, path))
            if "sample" not in file.inputs():
                file = file.input(next(iter(file.inputs())), RowsFile)
            drawn = file.input("sample", RowsFile).settings()
            yield {"m": drawn["m"], "seed": drawn["seed"]}, path


class StoredRows:
    """Each can be matched once."""

    def __init__(self, root: Path, study: Path, table: str) -> None:
        self._waiting: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.is_listed = (study / LISTINGS[table]).exists()
        try:
            if self.is_listed:
                listing = json.loads((study / LISTINGS[table]).read_text(encoding="utf-8"))
            else:
                listing = list(_unlisted(root, study))
        except (OSError, ValueError) as error:
            raise GenboundsError(f"its list of rows cannot be read ({error})") from error
        for run, path in listing:
            for row in RowsFile(in_cache(root, path)).load()["certificates"]:
                self._waiting[row.get("claim") or ""].append({**run, **row})
        self._all = {claim: list(rows) for claim, rows in self._waiting.items()}

    def faults(self, row: Cells) -> list[str]:
        """Say how the row differs from the nearest stored one, which then counts as found."""
        claim = row.get("claim", "")
        waiting = self._waiting[claim]
        # In an older folder, runs that share their jobs are listed once.
        if not (candidates := waiting or ([] if self.is_listed else self._all.get(claim, []))):
            return ["no job of this study stored such a row, or it is in the table twice"]
        nearest = min(candidates, key=lambda stored: len(self._differences(row, stored)))
        if waiting:
            waiting.remove(nearest)
        return self._differences(row, nearest)

    def _differences(self, row: Cells, stored: Mapping[str, Any]) -> list[str]:
        row = {name.removeprefix("'"): cell for name, cell in row.items()}
        columns = dict.fromkeys([*stored, *(row if self.is_listed else ())])
        return [
            f"{name} is {row.get(name)!r}, and its job stored {stored.get(name)!r}"
            for name in columns
            if not _same(row.get(name, ""), stored.get(name))
        ]

    def missing(self) -> list[str]:
        return [
            f"the {row['theorem']} row of m = {row['m']} and seed {row['seed']} is missing"
            for rows in self._waiting.values()
            for row in rows
        ]
