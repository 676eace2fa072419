"""A user's own data file as a source."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self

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
from genbounds.core.groups import numbered
from genbounds.core.parts import Planned
from genbounds.core.repeats import COPIES_IN_GROUPS, Repeats, is_repeated
from genbounds.core.settings import Count, OpenShare, Positive, problem
from genbounds.core.streams import stream
from genbounds.data.classes import FOR_TARGETS, classes_of
from genbounds.data.dataset import Dataset, Pooled
from genbounds.data.file_rows import Rows, read_rows
from genbounds.data.formats import Format
from genbounds.data.names import folded
from genbounds.data.standardising import standardised

SMALLEST, LARGEST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)
MAX_LISTED = 12


@dataclass(frozen=True)
class Summary:
    """What the user is told about a file before any training."""

    text: str
    cautions: list[str]
    ids: list[str]
    """The columns that look like ids."""
    repeated: int
    has_unlisted_words: bool
    largest_group: int


class UserFile(Pooled):
    """Your own table or arrays."""

    name: Literal["file"] = "file"
    path: str
    """Relative to the working folder or, failing that, to the config."""
    format: Format | None = None
    """By default the one that the suffix names. `csv` is any delimited text."""
    label: str | None = None
    """The column or array that holds the labels. A column is named, or counted from 0, and -1 is
    the last. LIBSVM needs none, and ARFF takes the last."""
    groups: str | None = None
    """The column or array with each row's group, such as its patient. The groups are then the
    independent draws: sizes count them, and splits keep them whole."""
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
    standardise: Annotated[Count, Field(ge=2)] | None = None
    """So many training examples are set aside, and used only for each feature's mean and standard
    deviation. This also undoes a scaling that was taken from the whole file."""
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
    targets: Planned[tuple[float, float] | None] = None
    """The labels are real numbers within this range, which the study's risk declares."""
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
        if self.groups is not None and self.repeats == "copies":
            raise problem(COPIES_IN_GROUPS, "repeats")
        if self.standardise and self.divisor != 1:
            raise problem("standardise would undo it. Remove one of the two.", "divisor")
        return self

    @property
    def has_fixed_test_set(self) -> bool:
        return bool(self.test_path or self.test_label or self.test_features)

    def lists(self, column: str) -> bool:
        """Whether the user has named it as an input."""
        named = [*(self.keep or ()), *(self.categories or ())]
        return bool(self.features) or folded(column) in map(folded, named)

    def load(self, test_size: int | None = None, downloaded: Dataset | None = None) -> Dataset:
        return self._dataset(read_rows(self))

    def summarised(self) -> tuple[Dataset, Summary]:
        dataset = self._dataset(read := read_rows(self))
        assert dataset.train is not None
        parts, table, counts = (dataset.train, dataset.test), read.table, {}
        text = f"{len(read.x):,} rows"
        text += "" if read.ids is None else f" in {len(set(read.ids.tolist())):,} groups"
        text += f", {read.x[0].size:,} features"
        if table and len(table.columns) != read.x[0].size:
            text += f" from {len(table.columns):,} columns"
        if self.targets:
            text += ", and a real target."
        else:
            names, y = classes_of(Path(self.path), read.labels)
            counts = dict(zip(names, np.bincount(y).tolist(), strict=True))
            listed = [f"{name} ({count:,})" for name, count in counts.items()]
            text += f", {len(counts)} classes: {', '.join(listed[:MAX_LISTED])}"
            text += ", …" if len(listed) > MAX_LISTED else "."
        if table and table.dropped:
            text += f" Rows that were left out for a missing value: {table.dropped:,}."
        if read.copies:
            text += f" Rows that were left out as copies: {read.copies:,}."
        columns = table.columns if table else []
        ids = table.ids(read.x) if table else []
        has_unlisted_words = any(column.has_unlisted_words() for column in columns)
        groups = None if read.ids is None else numbered(read.ids.tolist())
        repeated = int(is_repeated(read.x, groups=groups).sum())
        largest = max(1 if k.groups is None else int(np.bincount(k.groups).max()) for k in parts)
        cautions = list(_cautions(read, counts))
        return dataset, Summary(text, cautions, ids, repeated, has_unlisted_words, largest)

    def _dataset(self, read: Rows) -> Dataset:
        """Without a fixed test set, the split is random, and the same for every seed."""
        x, pool, names = read.x, read.pool, list[str]()
        if self.targets:
            y = read.labels.astype(float)
        else:
            names, y = classes_of(Path(self.path), read.labels)
        if np.array_equal(x[:pool], x[pool:]):
            raise GenboundsError(
                f"The test set in {self.test_path or self.path} is the training set. Name another."
            )
        divisor = self._checked_divisor(x)
        if self.channels_last:
            x = x.reshape(len(x), -1, self.channels_last).transpose(0, 2, 1).reshape(len(x), -1)
        groups = None if read.ids is None else numbered(read.ids.tolist())
        examples = Examples(x if x.ndim > 1 else x[:, None], y, groups)
        if pool < len(y):
            train, test = self._fixed_split(examples, read, names)
        else:
            train, test = self._split(examples.draws)
        if self.standardise:
            aside, train = self._set_aside(train)
            examples = replace(examples, x=standardised(examples.x, examples.drawn(aside).x))
        return Dataset(examples.drawn(train), examples.drawn(test), names, divisor)

    def _fixed_split(self, examples: Examples, read: Rows, names: list[str]) -> list[Array]:
        train, test = examples.take(slice(read.pool)), examples.take(slice(read.pool, None))
        if names and (unknown := set(test.y.tolist()) - set(train.y.tolist())):
            raise GenboundsError(
                f"The test set has the label {names[min(unknown)]!r}, and the training set in "
                f"{self.path} has not. Spell the labels alike in both."
            )
        if read.ids is not None and train.draws + test.draws > examples.draws:
            shared = set(read.ids[: read.pool].tolist()) & set(read.ids[read.pool :].tolist())
            raise GenboundsError(
                f"{len(shared):,} groups, such as {min(shared)!r}, have rows in both the training "
                "set and the test set. Split the data by whole groups."
            )
        return np.split(np.arange(examples.draws), [train.draws])

    def _split(self, count: int) -> list[Array]:
        tested = round(self.test_fraction * count)
        if not 0 < tested < count:
            raise GenboundsError(
                f"{self.path} has {count} {'groups' if self.groups else 'rows'}, of which "
                f"test_fraction {self.test_fraction} leaves none for testing or none for training. "
                "Change test_fraction, or add rows."
            )
        return np.split(stream(0, "split").permutation(count), [tested])[::-1]

    def _set_aside(self, train: Array) -> list[Array]:
        assert self.standardise
        if self.standardise >= len(train):
            raise GenboundsError(
                f"standardise sets {self.standardise:,} of {len(train):,} training examples aside, "
                "which leaves none. Lower it."
            )
        return np.split(stream(0, "standardise").permutation(train), [self.standardise])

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


def _cautions(read: Rows, counts: dict[str, int]) -> Iterator[str]:
    if single := [name for name, count in counts.items() if count == 1]:
        others = f", as have {len(single) - 1:,} others" if single[1:] else ""
        yield (
            f"The class {single[0]!r} has one row only{others}. Look for a row of totals, a "
            f"misspelt label, or a `label` that holds measurements. {FOR_TARGETS}"
        )
    for column in read.table.columns if read.table else ():
        yield from column.cautions()
