"""Read the rows of a user's one or two files, whichever their format."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.lazy import joined
from genbounds.core.repeats import is_new
from genbounds.core.windows import BYTES_SHARED, are_windows
from genbounds.data import array_file
from genbounds.data.array_file import Arrays
from genbounds.data.classes import target_fault
from genbounds.data.formats import Format, format_of
from genbounds.data.image_folder import read_images
from genbounds.data.names import folded
from genbounds.data.tokens import Tokenizer

if TYPE_CHECKING:
    from genbounds.data.sheet import Sheet
    from genbounds.data.table import Table
    from genbounds.data.user_file import UserFile

TABLES = {"csv", "jsonl", "xlsx", "arff", "parquet"}
ARRAY_FILES = {"npz": array_file.Npz, "hdf5": array_file.Hdf5, "mat": array_file.Mat}


class _Part(NamedTuple):
    """The training or the test set."""

    path: Path
    format: Format
    label: str | None
    features: list[str] | None

    @property
    def is_table(self) -> bool:
        return self.format in TABLES or (self.format == "npy" and not is_npy(self.label))


def is_npy(name: str | None) -> bool:
    return bool(name and name.lower().endswith(".npy"))


@dataclass(frozen=True)
class Rows:
    x: Array
    """A text stands here by its hash, until it becomes tokens."""
    labels: Array
    pool: int
    """The number of rows before a fixed test set."""
    ids: Array | None = None
    """These name the group of each row."""
    table: "Table | None" = None
    texts: Array | None = None
    copies: int = 0
    """The number of rows that were left out as copies."""
    dtype: str = ""
    """The file holds the inputs in this type, if they are whole numbers."""
    too_fine: Sequence[str] = ()
    are_images: bool = False
    vocabulary: int = 0
    are_windows: bool = False

    def take(self, rows: Array) -> "Rows":
        """The rows must be in rising order."""
        ids, texts = (None if k is None else k[rows] for k in (self.ids, self.texts))
        taken = replace(self, x=self.x[rows], labels=self.labels[rows], ids=ids, texts=texts)
        return replace(taken, pool=int((rows < self.pool).sum()))


def _parts(source: "UserFile") -> list[_Part]:
    def part(written: str, label: str | None, features: list[str] | None) -> _Part:
        kind = source.format or format_of(Path(written))
        if label is None and source.tokens != "next" and kind not in ("arff", "libsvm", "images"):
            raise GenboundsError(
                f"Set `label` under data to the column or array of {written} with the labels."
            )
        is_last = label is None and kind == "arff" and source.tokens != "next"
        return _Part(Path(written), kind, "-1" if is_last else label, features)

    parts = [part(source.path, source.label, source.features)]
    if source.has_fixed_test_set:
        label, features = source.test_label or source.label, source.test_features or source.features
        parts.append(part(source.test_path or source.path, label, features))
    return parts


def read_rows(source: "UserFile") -> Rows:
    parts = _parts(source)
    read = (_read_tables if all(k.is_table for k in parts) else _read_arrays)(source, parts)
    if source.drops_copies:
        # Dropping the copies of another part's rows would favour the rows that have none.
        kept = np.concatenate([is_new(part) for part in (read.x[: read.pool], read.x[read.pool :])])
        read = replace(read.take(np.flatnonzero(kept)), copies=int((~kept).sum()))
    return _as_tokens(read, source) if source.tokens else read


def _as_tokens(read: Rows, source: "UserFile") -> Rows:
    assert read.texts is not None
    tokenizer, texts = Tokenizer(source.beside.get("tokenizer")), read.texts.tolist()
    read = replace(read, texts=None, vocabulary=tokenizer.vocabulary)
    if source.tokens == "start":
        return replace(read, x=tokenizer.starts(texts, source.context))
    x, y, documents = tokenizer.blocks(texts, source.context)
    read = replace(read, ids=np.arange(len(texts))) if read.ids is None else read
    overlap = are_windows([text.encode(errors="replace") for text in texts], BYTES_SHARED)
    return replace(read.take(documents), x=x, labels=y, are_windows=overlap)


def _arrays_in(source: "UserFile", parts: list[_Part]) -> list[Arrays]:
    formats, paths = {part.format for part in parts}, [part.path for part in parts]
    if formats == {"libsvm"}:
        from genbounds.data.library_formats import read_libsvm

        return [Arrays(*pair) for pair in read_libsvm(paths)]
    if formats == {"images"}:
        return [Arrays(*pair) for pair in read_images(paths, source.resized)]
    if any(part.is_table for part in parts) or not formats <= {*ARRAY_FILES, "npy"}:
        raise GenboundsError(f"Save {source.path} and {source.test_path} in the same format.")
    found = []
    for path, kind, label, features in parts:
        assert label is not None
        others = {k: source.beside[k] for k in (label, source.groups) if k and is_npy(k)}
        file = array_file.Npy(path, others) if kind == "npy" else ARRAY_FILES[kind](path)
        found.append(array_file.read_arrays(file, label, features, source.groups))
    return found


def _read_arrays(source: "UserFile", parts: list[_Part]) -> Rows:
    _refuse_keys_of_tables(source, {part.format for part in parts})
    found = _arrays_in(source, parts)
    for part, arrays in zip(parts, found, strict=True):
        for row, label in enumerate(arrays.labels.tolist() if source.targets else ()):
            if source.targets and (fault := target_fault(label, source.targets)):
                raise GenboundsError(f"{part.path}, row {row} (counting from 0): {fault}")
    (x, labels, ids, dtype, too_fine), test = found[0], found[-1]
    are_images = parts[0].format == "images"
    read = Rows(x, labels, len(labels), ids, dtype=dtype, too_fine=too_fine, are_images=are_images)
    if len(found) == 1:
        return read
    if test.x[0].size != x[0].size or (x.ndim == test.x.ndim and x[0].shape != test.x[0].shape):
        raise GenboundsError(
            f"A test input in {parts[1].path} has the shape {test.x.shape[1:]}, and a training "
            f"input {x.shape[1:]}. Name the same features in both."
        )
    return replace(
        read,
        x=joined([x, test.x.reshape(-1, *x.shape[1:])]),
        labels=np.concatenate([labels.astype(str), test.labels.astype(str)]),
        ids=None if ids is None or test.ids is None else np.concatenate([ids, test.ids]),
    )


def _refuse_keys_of_tables(source: "UserFile", formats: set[Format]) -> None:
    has_no_names = bool(formats & {"libsvm", "images"})
    given = {
        "text": source.text,
        "ignore": source.ignore,
        "categories": source.categories,
        "missing": source.missing == "drop",
        "divisor": isinstance(source.divisor, dict),
        "features": source.features and has_no_names,
        "groups": source.groups and has_no_names,
    }
    if key := next((key for key, value in given.items() if value), None):
        raise GenboundsError(f"That `{key}` is for named columns, and {source.path} has none.")


def _sheet(source: "UserFile", part: _Part) -> "Sheet":
    # These load pandas, which planning needs only for a file that it has not seen.
    from genbounds.data import library_formats as typed
    from genbounds.data.delimited import read_delimited
    from genbounds.data.header import Layout

    named = part.label or source.text or ""
    layout = Layout(named, source.header, source.delimiter, source.skip, source.quotes)
    if part.label is None and source.header is not False and not named.lstrip("-").isdigit():
        layout = layout._replace(label=folded(named), header="first")  # It may be the only column.
    if part.format == "csv":
        return read_delimited(part.path, layout)
    if part.format == "xlsx":
        return typed.read_xlsx(part.path, layout, source.sheet)
    readers = {
        "arff": typed.read_arff,
        "parquet": typed.read_parquet,
        "jsonl": typed.read_json_lines,
        "npy": typed.read_matrix,
    }
    return readers[part.format](part.path)


def _hashes(texts: Array) -> Array:
    digests = (hashlib.sha256(text.encode(errors="replace")).digest()[:16] for text in texts)
    return np.frombuffer(b"".join(digests), "<i4").reshape(len(texts), 4)


def _read_tables(source: "UserFile", parts: list[_Part]) -> Rows:
    from genbounds.data.table import Table

    table = Table(
        ignore=source.ignore or (),
        categories=source.categories or {},
        divisors=source.divisor if isinstance(source.divisor, dict) else {},
        decimal=source.decimal,
        drops_missing=source.missing == "drop",
        groups=source.groups,
        targets=source.targets,
        text=source.text,
        classes=source.classes if isinstance(source.classes, list) else (),
    )
    counts = [table.add(_sheet(source, part), part.label, part.features) for part in parts]
    cells = {role: np.array(column, object) for role, column in table.cells.items()}
    x = _hashes(cells["text"]) if "text" in cells else table.features()
    labels = cells.get("label", np.zeros(len(x), int))
    too_fine = [column.name for column in table.columns if column.is_too_fine]
    return Rows(
        x, labels, counts[0], cells.get("groups"), table, cells.get("text"), too_fine=too_fine
    )
