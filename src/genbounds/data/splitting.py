"""Turn the rows of a user's files into a training pool and a test set."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.core.errors import GenboundsError
from genbounds.core.groups import numbered
from genbounds.core.lazy import blocks, mapped
from genbounds.core.streams import stream
from genbounds.data.classes import Classes, classes_of
from genbounds.data.dataset import Dataset
from genbounds.data.file_rows import Rows
from genbounds.data.standardising import standardised, statistics

if TYPE_CHECKING:
    from genbounds.data.user_file import UserFile

SMALLEST, LARGEST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)


def labels_of(source: "UserFile", read: Rows) -> Classes:
    """Real targets and next tokens have no names."""
    if source.targets or source.tokens == "next":
        return Classes([], read.labels.astype(float) if source.targets else read.labels)
    # Folders go in Python's order, as in torchvision, where 10 comes before 2.
    listed = source.classes or (sorted({*read.labels.tolist()}) if read.are_images else None)
    return classes_of(read.labels, partial(source.file_of, pool=read.pool), listed)


def dataset_of(source: "UserFile", read: Rows) -> Dataset:
    """Without a fixed test set, the split is random, and the same for every seed."""
    (names, y, *_), x, pool = labels_of(source, read), read.x, read.pool
    if 2 * pool == len(x) and all(map(np.array_equal, blocks(x[:pool]), blocks(x[pool:]))):
        raise GenboundsError(
            f"The test set in {source.file_of(pool, pool)} is the training set. Name another."
        )
    divisor = 255.0 if read.are_images and source.divisor == 1 else _checked_divisor(source, x)
    if channels := source.channels_last:
        x = mapped(x, lambda k: k.reshape(len(k), -1, channels).swapaxes(1, 2).reshape(len(k), -1))
    groups = None if read.ids is None else numbered(read.ids.tolist())
    examples = Examples(x if x.ndim > 1 else x.reshape(len(x), 1), y, groups)
    if pool < len(y):
        train, test = _fixed_split(source, examples, read, names)
    else:
        train, test = _split(source, examples.draws)
    encoding: dict[str, Any] = {"columns": read.table.encodings() if read.table else []}
    if source.standardise:
        aside, train = _set_aside(source, train)
        found = statistics(np.asarray(examples.drawn(aside).x))
        examples, divisor = (
            replace(examples, x=mapped(examples.x, partial(standardised, by=found))),
            1.0,
        )
        encoding["standardise"] = {name: array.tolist() for name, array in found.items()}
    dataset = Dataset(
        examples.drawn(train), examples.drawn(test), names, divisor, encoding=encoding
    )
    if read.texts is None:
        return dataset
    return replace(dataset, texts=[read.texts[examples.rows_of(k)].tolist() for k in (train, test)])


def _fixed_split(
    source: "UserFile", examples: Examples, read: Rows, names: list[str]
) -> list[Array]:
    train, test = examples.take(slice(read.pool)), examples.take(slice(read.pool, None))
    if (
        names
        and not isinstance(source.classes, list)
        and (unknown := set(test.y.tolist()) - set(train.y.tolist()))
    ):
        raise GenboundsError(
            f"The test set in {source.test_path or source.path} has the label "
            f"{names[min(unknown)]!r}, and the training set in "
            f"{source.path} has not. Spell the labels alike in both."
        )
    if read.ids is not None and train.draws + test.draws > examples.draws:
        shared = set(read.ids[: read.pool].tolist()) & set(read.ids[read.pool :].tolist())
        raise GenboundsError(
            f"{len(shared):,} groups, such as {min(shared)!r}, have rows in both the training "
            "set and the test set. Split the data by whole groups."
        )
    return np.split(np.arange(examples.draws), [train.draws])


def _split(source: "UserFile", count: int) -> list[Array]:
    tested = round(source.test_fraction * count)
    if not 0 < tested < count:
        raise GenboundsError(
            f"{source.path} has {count} {'groups' if source.groups else 'rows'}, of which "
            f"test_fraction {source.test_fraction} leaves none for testing or none for training. "
            "Change test_fraction, or add rows."
        )
    return np.split(stream(0, "split").permutation(count), [tested])[::-1]


def _set_aside(source: "UserFile", train: Array) -> list[Array]:
    assert source.standardise
    if source.standardise >= len(train):
        raise GenboundsError(
            f"standardise sets {source.standardise:,} of {len(train):,} training examples aside, "
            "which leaves none. Lower it."
        )
    return np.split(stream(0, "standardise").permutation(train), [source.standardise])


def _checked_divisor(source: "UserFile", x: Array) -> float:
    """Give the divisor of all inputs. Those of single columns are applied already."""
    divisor = 1.0 if isinstance(source.divisor, dict) else source.divisor
    sizes = (max(float(block.max()), -float(block.min())) for block in blocks(x))
    overflows = divisor < 1 and max(sizes) > LARGEST * divisor
    if overflows or not SMALLEST <= divisor <= LARGEST:
        raise GenboundsError(
            f"{source.path}: the divisor {source.divisor} takes its inputs out of float32's "
            "range. Use one nearer to 1."
        )
    return divisor
