"""The classes that a file's labels stand for."""

import math
from pathlib import Path

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.data.names import folded

MAX_CLASSES = 1000


def _as_number(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def classes_of(path: Path, labels: Array) -> tuple[list[str], Array]:
    """Order the classes by value if all labels are numbers, or else alphabetically."""
    written, codes = np.unique(labels, return_inverse=True)
    if len(written) > MAX_CLASSES:
        raise GenboundsError(
            f"{path} has {len(written):,} different labels, and the limit is {MAX_CLASSES:,}. "
            "Check that `label` names the column of classes."
        )
    texts = [str(label).strip() for label in written]
    numbers = [_as_number(text) for text in texts]
    if None in numbers:
        names, merged = np.unique(list(map(folded, texts)), return_inverse=True)
        if twins := sorted(set(names.tolist()) & {f"{name}." for name in names}):
            raise GenboundsError(
                f"{path} has the labels {twins[0]!r} and {twins[0][:-1]!r}, which differ only by a "
                "full stop. Spell them alike, or clearly apart."
            )
    else:
        values, merged = np.unique(np.array(numbers), return_inverse=True)
        names = np.array([f"{value:.15g}" for value in values])
    if len(names) < 2:
        raise GenboundsError(
            f"{path} has only one class. Check that `label` names the column of classes."
        )
    return names.tolist(), merged[codes].astype(np.int64)
