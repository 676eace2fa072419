"""The rows that a path refers to."""

import csv
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from genbounds.core.errors import GenboundsError
from genbounds.store.certificate import CertificateFile
from genbounds.store.layout import CACHE
from genbounds.verify.evidence import Evidence, cached_evidence, saved_evidence

TABLE = "tables/certificates.csv"


class Found(NamedTuple):
    place: str
    row: dict[str, str]
    evidence: Callable[[], Evidence]


def find_rows(target: Path) -> list[Found]:
    """``target`` is a results folder, a study's folder, its table, a posterior file or a saved
    certificate."""
    target = target.resolve()
    if not target.exists():
        raise GenboundsError(
            f"There is no {target}. Name a results folder, a study or a posterior."
        )
    root = next((p for p in (target, *target.parents) if (p / CACHE / "sample").is_dir()), target)
    if target.is_file() and target.suffix != ".csv" and not target.is_relative_to(root / CACHE):
        return [_saved(CertificateFile(target))]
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


def _saved(file: CertificateFile) -> Found:
    row = {name: "" if cell is None else str(cell) for name, cell in file.json("row").items()}
    return Found(file.path.name, row, partial(saved_evidence, file, row))


def _rows(root: Path, table: Path) -> Iterator[Found]:
    with table.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file, restval="")
        if not {"certificate", "posterior", "rigorous"} <= set(reader.fieldnames or ()):
            raise GenboundsError(f"{table} is not a table of certificates.")
        for row in reader:
            place = f"{table.parents[1].name}, line {reader.line_num}"
            yield Found(place, row, partial(cached_evidence, root, row))
