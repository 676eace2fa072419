"""A user's own data file as a source."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import (
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from genbounds.core.arrays import Array, Examples
from genbounds.core.errors import GenboundsError
from genbounds.core.parts import Planned
from genbounds.core.repeats import Repeats, is_new, is_repeated
from genbounds.core.settings import Count, OpenShare, Positive, problem
from genbounds.core.streams import stream
from genbounds.data.array_file import read_arrays
from genbounds.data.classes import classes_of
from genbounds.data.dataset import Dataset, Pooled
from genbounds.data.formats import Format, format_of
from genbounds.data.names import folded

if TYPE_CHECKING:
    from genbounds.data.table import Table

SMALLEST, LARGEST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)
TABLES = {"csv", "arff", "parquet"}
MAX_LISTED = 12


class _Part(NamedTuple):
    """The training or the test set."""

    path: Path
    format: Format
    label: str
    features: list[str] | None


@dataclass(frozen=True)
class _Read:
    x: Array
    labels: Array
    pool: int
    """The number of rows before a fixed test set."""
    table: "Table | None" = None
    copies: int = 0
    """The number of rows that were left out as copies."""


@dataclass(frozen=True)
class Summary:
    """What the user is told about a file before any training."""

    text: str
    cautions: list[str]
    ids: list[str]
    """The columns that look like ids."""
    repeated: int
    has_unlisted_words: bool


class UserFile(Pooled):
    """Your own table or arrays."""

    name: Literal["file"] = "file"
    path: str
    """Relative to the working folder or, failing that, to the config."""
    format: Format | None = None
    """By default the one that the suffix names. `csv` is any delimited text."""
    label: str | None = None
    """The column or array that holds the classes. A column is named, or counted from 0, and -1 is
    the last. LIBSVM needs none, and ARFF takes the last."""
    header: bool | None = None
    """`false` if no row of a text table names its columns."""
    delimiter: Literal["comma", "semicolon", "tab", "bar", "space"] | None = None
    """Needed only if the first rows leave it open."""
    features: Annotated[list[str], Field(min_length=1)] | None = None
    """The inputs. By default a table's other columns, or a file's one other array."""
    ignore: list[str] | None = None
    """Columns to leave out, such as an id."""
    keep: list[str] | None = None
    """Columns that look like an id, and are none."""
    repeats: Repeats | None = None
    """What rows with equal inputs are: separate `draws`, which count as they are, or `copies`, of
    which the first is kept. By default a certificate counts them as errors."""
    categories: dict[str, list[str]] | None = None
    """For a column, the words that each get a feature. With `[]`, or a list of columns, all that
    occur. Needed only if numbers are among them, or if the file may lack some."""
    missing: Literal["refuse", "drop"] = "refuse"
    """For a row with a missing number or label. `drop` takes rows that miss a word too."""
    divisor: Positive | dict[str, Positive] = 1.0
    """Inputs are divided by this, as by 255 for bytes, or each named column by its own. It must
    not be a statistic of the data."""
    decimal: Literal[".", ","] | None = None
    """A table's decimal mark. Needed only if its numbers leave that open."""
    test_fraction: OpenShare = 0.2
    """The share of rows that is kept for testing, unless the next keys fix a test set."""
    test_path: str | None = None
    """A file that holds the test set."""
    test_label: str | None = None
    """The test set's classes, if they have another name, as in a file that holds both sets."""
    test_features: Annotated[list[str], Field(min_length=1)] | None = None
    """The same for its inputs."""
    shape: Annotated[list[Count], Field(min_length=1)] | None = None
    """Of one input, as `[3, 32, 32]`, where the file has flat rows."""
    channels_last: Planned[int | None] = None
    """The number of channels, if images have them last. They then move to the front."""
    drops_copies: Planned[bool] = False
    """Keys hold this in place of ``repeats``, as ``draws`` does not change the data set."""

    @field_validator("features", "test_features", "ignore", "keep", mode="before")
    @classmethod
    def _one_or_more(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @field_validator("categories", mode="before")
    @classmethod
    def _columns_alone(cls, given: object) -> object:
        given = [given] if isinstance(given, str) else given
        return {str(name): [] for name in given} if isinstance(given, list) else given

    @field_validator("divisor", mode="wrap")
    @classmethod
    def _one_message(cls, given: object, check: ValidatorFunctionWrapHandler) -> object:
        try:
            return check(given)
        except ValidationError:
            remedy = "Give a number above 0, or one for each column, as in {mass: 1000}."
            raise problem(f"{given!r} is not allowed. {remedy}") from None

    @model_validator(mode="after")
    def _one_test_set(self) -> Self:
        if not self.test_path and bool(self.test_label) != bool(self.test_features):
            missing = "test_features" if self.test_label else "test_label"
            raise problem("a test set in the same file needs it too. Add it.", missing)
        if self.has_fixed_test_set and self.test_fraction != 0.2:
            raise problem("the test set is fixed already. Remove it.", "test_fraction")
        return self

    @property
    def has_fixed_test_set(self) -> bool:
        return bool(self.test_path or self.test_label or self.test_features)

    def lists(self, column: str) -> bool:
        """Whether the user has named it as an input."""
        named = [*(self.keep or ()), *(self.categories or ())]
        return bool(self.features) or folded(column) in map(folded, named)

    def load(self, test_size: int | None = None, downloaded: Dataset | None = None) -> Dataset:
        return self._dataset(self._read())

    def summarised(self) -> tuple[Dataset, Summary]:
        dataset = self._dataset(read := self._read())
        assert dataset.train is not None
        y, table = np.concatenate([dataset.train.y, dataset.test.y]), read.table
        counts = dict(zip(dataset.class_names, np.bincount(y).tolist(), strict=True))
        listed = [f"{name} ({count:,})" for name, count in counts.items()]
        text = f"{len(y):,} rows, {read.x[0].size:,} features"
        if table and len(table.columns) != read.x[0].size:
            text += f" from {len(table.columns):,} columns"
        text += f", {len(counts)} classes: {', '.join(listed[:MAX_LISTED])}"
        text += ", …" if len(listed) > MAX_LISTED else "."
        if table and table.dropped:
            text += f" Rows that were left out for a missing value: {table.dropped:,}."
        if read.copies:
            text += f" Rows that were left out as copies: {read.copies:,}."
        columns = table.columns if table else []
        ids = table.ids(read.x) if table else []
        has_unlisted_words = any(column.has_unlisted_words() for column in columns)
        cautions, repeated = list(_cautions(read, counts)), int(is_repeated(read.x).sum())
        return dataset, Summary(text, cautions, ids, repeated, has_unlisted_words)

    def _dataset(self, read: _Read) -> Dataset:
        """Without a fixed test set, the split is random, and the same for every seed."""
        (names, y), x, pool = classes_of(Path(self.path), read.labels), read.x, read.pool
        if np.array_equal(x[:pool], x[pool:]):
            raise GenboundsError(
                f"The test set in {self.test_path or self.path} is the training set. Name another."
            )
        divisor = self._checked_divisor(x)
        if self.channels_last:
            x = x.reshape(len(x), -1, self.channels_last).transpose(0, 2, 1).reshape(len(x), -1)
        examples = Examples(x if x.ndim > 1 else x[:, None], y)
        train, test = np.split(np.arange(len(y)), [pool]) if pool < len(y) else self._split(pool)
        if pool < len(y) and (unknown := set(y[test].tolist()) - set(y[train].tolist())):
            raise GenboundsError(
                f"The test set has the label {names[min(unknown)]!r}, and the training set in "
                f"{self.path} has not. Spell the labels alike in both."
            )
        return Dataset(examples.take(train), examples.take(test), names, divisor)

    def _split(self, count: int) -> list[Array]:
        tested = round(self.test_fraction * count)
        if not 0 < tested < count:
            raise GenboundsError(
                f"{self.path} has {count} rows, of which test_fraction {self.test_fraction} "
                "leaves none for testing or none for training. Change test_fraction, or add rows."
            )
        return np.split(stream(0, "split").permutation(count), [tested])[::-1]

    def _parts(self) -> list[_Part]:
        def part(written: str, label: str | None, features: list[str] | None) -> _Part:
            kind = self.format or format_of(Path(written))
            if label is None and kind not in ("arff", "libsvm"):
                raise GenboundsError(
                    f"Set `label` under data to the column or array of {written} with the classes."
                )
            return _Part(Path(written), kind, "-1" if label is None else label, features)

        parts = [part(self.path, self.label, self.features)]
        if self.has_fixed_test_set:
            label, features = self.test_label or self.label, self.test_features or self.features
            parts.append(part(self.test_path or self.path, label, features))
        return parts

    def _read(self) -> _Read:
        read = self._read_whole()
        if not self.drops_copies:
            return read
        # Dropping the copies of another part's rows would favour the rows that have none.
        kept = np.concatenate([is_new(part) for part in np.split(read.x, [read.pool])])
        pool, copies = int(kept[: read.pool].sum()), int((~kept).sum())
        return replace(read, x=read.x[kept], labels=read.labels[kept], pool=pool, copies=copies)

    def _read_whole(self) -> _Read:
        parts = self._parts()
        formats = {part.format for part in parts}
        if formats <= TABLES:
            return self._read_tables(parts)
        self._refuse_keys_of_tables(formats)
        if formats == {"libsvm"}:
            from genbounds.data.library_formats import read_libsvm

            found = read_libsvm([part.path for part in parts])
        elif formats <= {"npz", "hdf5"}:
            found = [read_arrays(k.path, k.label, k.features, k.format == "npz") for k in parts]
        else:
            raise GenboundsError(f"Save {self.path} and {self.test_path} in the same format.")
        (x, labels), (test_x, test_labels) = found[0], found[-1]
        if len(found) == 1:
            return _Read(x, labels, len(labels))
        if test_x[0].size != x[0].size or (x.ndim == test_x.ndim and x[0].shape != test_x[0].shape):
            raise GenboundsError(
                f"A test input in {parts[1].path} has the shape {test_x.shape[1:]}, and a training "
                f"input {x.shape[1:]}. Name the same features in both."
            )
        both = np.concatenate([labels.astype(str), test_labels.astype(str)])
        return _Read(np.concatenate([x, test_x.reshape(-1, *x.shape[1:])]), both, len(labels))

    def _refuse_keys_of_tables(self, formats: set[Format]) -> None:
        given = {
            "ignore": self.ignore,
            "categories": self.categories,
            "missing": self.missing == "drop",
            "divisor": isinstance(self.divisor, dict),
            "features": self.features and "libsvm" in formats,
        }
        if key := next((key for key, value in given.items() if value), None):
            raise GenboundsError(f"That `{key}` is for named columns, and {self.path} has none.")

    def _read_tables(self, parts: list[_Part]) -> _Read:
        # These load pandas, which planning needs only for a file that it has not seen.
        from genbounds.data.delimited import read_delimited
        from genbounds.data.library_formats import read_arff, read_parquet
        from genbounds.data.table import Table

        table = Table(
            ignore=self.ignore or (),
            categories=self.categories or {},
            divisors=self.divisor if isinstance(self.divisor, dict) else {},
            decimal=self.decimal,
            drops_missing=self.missing == "drop",
        )
        counts = []
        for path, kind, label, features in parts:
            if kind == "csv":
                sheet = read_delimited(path, label, self.header, self.delimiter)
            else:
                sheet = read_arff(path) if kind == "arff" else read_parquet(path)
            counts.append(table.add(sheet, label, features))
        return _Read(table.features(), np.array(table.labels, object), counts[0], table)

    def _checked_divisor(self, x: Array) -> float:
        """Give the divisor of all inputs. Those of single columns are applied already."""
        divisor = 1.0 if isinstance(self.divisor, dict) else self.divisor
        overflows = max(float(x.max()), -float(x.min())) > LARGEST * min(1, divisor)
        if overflows or not SMALLEST <= divisor <= LARGEST:
            raise GenboundsError(
                f"{self.path}: the divisor {self.divisor} takes its inputs out of float32's "
                "range. Use one nearer to 1."
            )
        return divisor


def _cautions(read: _Read, counts: dict[str, int]) -> Iterator[str]:
    if single := [name for name, count in counts.items() if count == 1]:
        others = f", as have {len(single) - 1:,} others" if single[1:] else ""
        yield (
            f"The class {single[0]!r} has one row only{others}. Look for a row of totals, a "
            "misspelt label, or a `label` that holds measurements."
        )
    for column in read.table.columns if read.table else ():
        yield from column.cautions()
