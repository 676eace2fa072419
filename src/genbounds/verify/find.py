"""The rows that a path refers to."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from genbounds.core.errors import GenboundsError
from genbounds.store.layout import CACHE

TABLE = "tables/certificates.csv"


class Found(NamedTuple):
    results_dir: Path
    table: Path
    line: int
    row: dict[str, str]


def find_rows(target: Path) -> list[Found]:
    """``target`` is a results folder, a study's folder, its table, or a posterior file."""
    target = target.resolve()
    if not target.exists():
        raise GenboundsError(
            f"There is no {target}. Name a results folder, a study or a posterior."
        )
    root = next((p for p in (target, *target.parents) if (p / CACHE / "train").is_dir()), target)
    if target.suffix == ".csv":
        tables = [target]
    elif target.is_file():
        tables = sorted(root.glob(f"*/{TABLE}"))
    else:
        tables = sorted([*target.glob(TABLE), *target.glob(f"*/{TABLE}")])
    rows = [found for table in tables for found in _rows(root, table)]
    if target.is_file() and target.suffix != ".csv":
        rows = [found for found in rows if root / found.row["posterior"] == target]
    if not rows:
        raise GenboundsError(
            f"No certificate belongs to {target}. Run a study with pac_bayes first."
        )
    return rows


def _rows(root: Path, table: Path) -> Iterator[Found]:
    with table.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file, restval="")
        if not {"certificate", "posterior", "rigorous"} <= set(reader.fieldnames or ()):
            raise GenboundsError(f"{table} is not a table of certificates.")
        for row in reader:
            yield Found(root, table, reader.line_num, row)
