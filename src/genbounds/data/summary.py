"""What the user is told about their data before any training."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from genbounds.core.arrays import NO_TOKEN
from genbounds.core.errors import GenboundsError
from genbounds.core.groups import numbered
from genbounds.core.repeats import is_repeated
from genbounds.data.classes import FOR_TARGETS, Classes
from genbounds.data.dataset import Dataset
from genbounds.data.file_rows import Rows, read_rows
from genbounds.data.names import MAX_LISTED
from genbounds.data.splitting import dataset_of, labels_of
from genbounds.data.user_file import UserFile


@dataclass(frozen=True)
class Summary:
    text: str
    cautions: list[str]
    ids: list[str]
    """These columns look like ids."""
    too_fine: list[str]
    """In these columns, float32 cannot tell most numbers apart."""
    doubt: str
    other_order: str
    """These two are as in ``Classes``."""
    has_usual_classes: bool
    """If so, the key `classes` changes no label's number."""
    repeated: int
    has_unlisted_words: bool
    largest_group: int
    dtype: str
    vocabulary: int
    are_windows: bool


def summarised(source: UserFile) -> tuple[Dataset, Summary]:
    dataset = dataset_of(source, read := read_rows(source))
    assert dataset.train is not None
    classes, table, parts = labels_of(source, read), read.table, (dataset.train, dataset.test)
    sizes = np.bincount(classes.y, minlength=len(classes.names)) if classes.names else ()
    counts = dict(zip(classes.names, map(int, sizes), strict=True))
    groups = None if read.ids is None else numbered(read.ids.tolist())
    return dataset, Summary(
        text=_described(source, read, counts),
        cautions=list(_cautions(read, counts)),
        ids=table.ids(read.x) if table else [],
        too_fine=list(read.too_fine),
        doubt=classes.doubt,
        other_order=classes.other_order,
        has_usual_classes=_are_usual(source, read, classes),
        repeated=int(is_repeated(read.x, groups=groups).sum()),
        has_unlisted_words=any(k.has_unlisted_words() for k in (table.columns if table else ())),
        largest_group=max(
            1 if k.groups is None else int(np.bincount(k.groups).max()) for k in parts
        ),
        dtype=read.dtype if dataset.divisor == 1 and not source.standardise else "",
        vocabulary=read.vocabulary,
        are_windows=read.are_windows,
    )


def _are_usual(source: UserFile, read: Rows, classes: Classes) -> bool:
    if source.classes is None:
        return True
    if read.table and read.table.names_a_gap():
        return False
    with suppress(GenboundsError):
        usual = labels_of(source.planned(classes=None), read)
        return len(usual.names) == len(classes.names) and np.array_equal(usual.y, classes.y)
    return False


def _described(source: UserFile, read: Rows, counts: dict[str, int]) -> str:
    table, groups = read.table, 0 if read.ids is None else len(set(read.ids.tolist()))
    text = f"{len(read.x):,} {'texts' if source.text else 'rows'}"
    text += f" in {groups:,} groups" if groups else ""
    if not source.text:
        text += f", {read.x[0].size:,} features"
        if table and len(table.columns) != read.x[0].size:
            text += f" from {len(table.columns):,} columns"
    if source.tokens == "next":
        tokens = np.count_nonzero(read.labels != NO_TOKEN)
        text = f"{groups:,} documents, with {tokens:,} tokens to predict in {len(read.x):,} rows."
    elif source.targets:
        text += ", and a real target."
    else:
        listed = [f"{name} ({count:,})" for name, count in counts.items()]
        text += f", {len(counts)} classes: {', '.join(listed[:MAX_LISTED])}"
        text += ", …" if len(listed) > MAX_LISTED else "."
    if source.tokens == "start" and (full := np.count_nonzero(read.x[:, -1] != NO_TOKEN)):
        text += f" Texts that fill the context, and are cut there: {full:,}."
    if table and table.dropped:
        text += f" Rows that were left out for a missing value: {table.dropped:,}."
    if read.copies:
        text += f" Rows that were left out as copies: {read.copies:,}."
    return text


def _cautions(read: Rows, counts: dict[str, int]) -> Iterator[str]:
    if single := [name for name, count in counts.items() if count == 1]:
        others = f", as have {len(single) - 1:,} others" if single[1:] else ""
        yield (
            f"The class {single[0]!r} has one row only{others}. Look for a row of totals, a "
            f"misspelt label, or a `label` that holds measurements. {FOR_TARGETS}"
        )
    for column in read.table.columns if read.table else ():
        yield from column.cautions()
