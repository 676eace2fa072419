"""Read the rows of a user's one or two files, whichever their format."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.repeats import is_new
from genbounds.data.array_file import read_arrays
from genbounds.data.classes import target_fault
from genbounds.data.formats import Format, format_of

if TYPE_CHECKING:
    from genbounds.data.table import Table
    from genbounds.data.user_file import UserFile

TABLES = {"csv", "arff", "parquet"}


class _Part(NamedTuple):
    """The training or the test set."""

    path: Path
    format: Format
    label: str
    features: list[str] | None


@dataclass(frozen=True)
class Rows:
    x: Array
    labels: Array
    pool: int
    """The number of rows before a fixed test set."""
    ids: Array | None = None
    """These name the group of each row."""
    table: "Table | None" = None
    copies: int = 0
    """The number of rows that were left out as copies."""


def _parts(source: "UserFile") -> list[_Part]:
    def part(written: str, label: str | None, features: list[str] | None) -> _Part:
        kind = source.format or format_of(Path(written))
        if label is None and kind not in ("arff", "libsvm"):
            raise GenboundsError(
                f"Set `label` under data to the column or array of {written} with the labels."
            )
        return _Part(Path(written), kind, "-1" if label is None else label, features)

    parts = [part(source.path, source.label, source.features)]
    if source.has_fixed_test_set:
        label, features = source.test_label or source.label, source.test_features or source.features
        parts.append(part(source.test_path or source.path, label, features))
    return parts


def read_rows(source: "UserFile") -> Rows:
    read = _read_whole(source)
    if not source.drops_copies:
        return read
    # Dropping the copies of another part's rows would favour the rows that have none.
    kept = np.concatenate([is_new(part) for part in np.split(read.x, [read.pool])])
    pool, copies = int(kept[: read.pool].sum()), int((~kept).sum())
    return Rows(read.x[kept], read.labels[kept], pool, None, read.table, copies)


def _read_whole(source: "UserFile") -> Rows:
    parts = _parts(source)
    formats = {part.format for part in parts}
    if formats <= TABLES:
        return _read_tables(source, parts)
    _refuse_keys_of_tables(source, formats)
    found: list[tuple[Array, Array, Array | None]]
    if formats == {"libsvm"}:
        from genbounds.data.library_formats import read_libsvm

        found = [(*pair, None) for pair in read_libsvm([part.path for part in parts])]
    elif formats <= {"npz", "hdf5"}:
        found = [
            read_arrays(k.path, k.label, k.features, k.format == "npz", source.groups)
            for k in parts
        ]
    else:
        raise GenboundsError(f"Save {source.path} and {source.test_path} in the same format.")
    for part, (_, labels, _) in zip(parts, found, strict=True):
        for row, label in enumerate(labels.tolist() if source.targets else ()):
            if source.targets and (fault := target_fault(label, source.targets)):
                raise GenboundsError(f"{part.path}, row {row} (counting from 0): {fault}")
    (x, labels, ids), (test_x, test_labels, test_ids) = found[0], found[-1]
    if len(found) == 1:
        return Rows(x, labels, len(labels), ids)
    if test_x[0].size != x[0].size or (x.ndim == test_x.ndim and x[0].shape != test_x[0].shape):
        raise GenboundsError(
            f"A test input in {parts[1].path} has the shape {test_x.shape[1:]}, and a training "
            f"input {x.shape[1:]}. Name the same features in both."
        )
    both = np.concatenate([labels.astype(str), test_labels.astype(str)])
    ids = None if ids is None or test_ids is None else np.concatenate([ids, test_ids])
    return Rows(np.concatenate([x, test_x.reshape(-1, *x.shape[1:])]), both, len(labels), ids)


def _refuse_keys_of_tables(source: "UserFile", formats: set[Format]) -> None:
    given = {
        "ignore": source.ignore,
        "categories": source.categories,
        "missing": source.missing == "drop",
        "divisor": isinstance(source.divisor, dict),
        "features": source.features and "libsvm" in formats,
        "groups": source.groups and "libsvm" in formats,
    }
    if key := next((key for key, value in given.items() if value), None):
        raise GenboundsError(f"That `{key}` is for named columns, and {source.path} has none.")


def _read_tables(source: "UserFile", parts: list[_Part]) -> Rows:
    # These load pandas, which planning needs only for a file that it has not seen.
    from genbounds.data.delimited import read_delimited
    from genbounds.data.library_formats import read_arff, read_parquet
    from genbounds.data.table import Table

    table = Table(
        ignore=source.ignore or (),
        categories=source.categories or {},
        divisors=source.divisor if isinstance(source.divisor, dict) else {},
        decimal=source.decimal,
        drops_missing=source.missing == "drop",
        groups=source.groups,
        targets=source.targets,
    )
    counts = []
    for path, kind, label, features in parts:
        if kind == "csv":
            sheet = read_delimited(path, label, source.header, source.delimiter)
        else:
            sheet = read_arff(path) if kind == "arff" else read_parquet(path)
        counts.append(table.add(sheet, label, features))
    ids = np.array(table.group_ids, object) if source.groups else None
    return Rows(table.features(), np.array(table.labels, object), counts[0], ids, table)
