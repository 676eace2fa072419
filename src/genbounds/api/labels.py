"""Labels and groups, from arrays, lists and pandas columns."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.networks.modules import as_array
from genbounds.task.risks import Bounded, Risk


def as_column(values: Any, count: int, name: str) -> list[Any]:
    """Read one value for each example, none of which may be missing."""
    from pandas import isna

    array = as_array(values)
    if array.size != count or not array.ndim or len(array) != count:
        raise GenboundsError(
            f"{name} needs one value for each of the {count:,} examples, and has the shape "
            f"{array.shape}."
        )
    # An array of words would spell a missing value in a list as one more word.
    cells = np.array(values, object).ravel() if isinstance(values, list) else array.ravel()
    if (is_missing := isna(cells)).any():
        raise GenboundsError(
            f"{name}[{is_missing.argmax()}] is missing. Fill it in, or drop the row."
        )
    return list(array.ravel().tolist())


def check_aligned(**columns: Any) -> None:
    """Rows are paired by position, where pandas would pair them by their index."""
    indexed = [(name, k.index) for name, k in columns.items() if hasattr(k, "iloc")]
    for (first, other), (name, index) in combinations(indexed, 2):
        if not index.equals(other) and len(index) == len(other) and set(index) == set(other):
            raise GenboundsError(
                f"{first} and {name} have the same index in different orders. Sort both by it or, "
                "to pair their rows as they stand, pass them with .to_numpy()."
            )


def are_class_numbers(y: Array) -> bool:
    return y.dtype.kind in "biuf" and bool(np.all((y >= 0) & (y == np.round(y.astype(float)))))


def as_labels(y: Array, risk: Risk) -> Array:
    """Return class numbers, or real targets that lie within the risk's range."""
    if not (risk := risk.for_labels(y)).target_range:
        if not are_class_numbers(y):
            raise GenboundsError(
                "y must hold the class numbers 0, 1, and so on. For real targets, give a risk such "
                "as risks.Absolute(low, high)."
            )
        return y.astype(np.int64).ravel()
    if y.dtype.kind not in "biuf":
        raise GenboundsError(f"{risk} needs numbers in y.")
    risk.check_labels(targets := y.astype(float).ravel())
    return targets


def named_classes(
    y: Any,
    count: int,
    risk: Risk,
    columns: int | None,
    known: Sequence[Hashable] | None,
    answered: Iterable[Hashable] = (),
) -> tuple[Array, Sequence[Hashable]]:
    """Return the labels as numbers, and the names of the classes. Real targets have none.

    ``columns`` counts a predictor's scores, if it gives any, and ``known`` names the classes.
    Without either, the classes are those that occur as labels or were ``answered``.
    """
    labels = as_column(y, count, "y")
    array = np.array(labels)
    if risk.target_range:
        return as_labels(array, risk), ()
    if columns is None and isinstance(risk, Bounded) and are_class_numbers(array):
        known = range(max(2, int(array.max()) + 1))  # The user's loss knows these numbers.
    elif columns is None and known is None:
        known = sorted({*labels, *answered}, key=lambda name: (isinstance(name, str), name))
    elif known is None:
        assert columns
        if not are_class_numbers(array):
            raise GenboundsError(
                f"y has the label {min(labels, key=str)!r}, and nothing says which score is its. "
                "List the classes in the order of the scores, as classes=."
            )
        known = range(max(2, columns))
    numbers = {name: number for number, name in enumerate(known)}
    if columns is not None and not len(known) == len(numbers) == max(2, columns):
        raise GenboundsError(f"There are {columns} scores for {len(numbers)} different classes.")
    if unknown := [label for label in labels if label not in numbers]:
        raise GenboundsError(
            f"y has the class {unknown[0]!r}, which is none of the model's {len(known)} classes. "
            "If the labels are real targets, pass them as floats, with a risk that has a range."
        )
    return np.array([numbers[label] for label in labels], np.int64), known
