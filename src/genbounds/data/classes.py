"""The classes that a file's labels stand for."""

import math
from pathlib import Path

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.data.names import folded

MAX_CLASSES = 1000
MAX_FRACTIONS = 20  # With more labels than this, a fraction among them shows a measurement.
FOR_TARGETS = "For a real target, give the study a risk, as in {name: absolute, range: [0, 100]}."


def _as_number(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def target_fault(label: object, ends: tuple[float, float]) -> str:
    """Say why a label is no real target within the declared range, if that is so."""
    if (value := _as_number(str(label))) is None:
        return f"the label {str(label)!r} is no number, as the risk needs."
    if ends[0] <= value <= ends[1]:
        return ""
    return (
        f"the label {value:g} lies outside the declared range [{ends[0]:g}, {ends[1]:g}]. Correct "
        "it, or declare a range that holds for every label that can occur."
    )


def classes_of(path: Path, labels: Array) -> tuple[list[str], Array]:
    """Order the classes by value if all labels are numbers, or else alphabetically."""
    written, codes = np.unique(labels, return_inverse=True)
    if len(written) > MAX_CLASSES:
        raise GenboundsError(
            f"{path} has {len(written):,} different labels, and the limit is {MAX_CLASSES:,}. "
            f"Check that `label` names the column of classes. {FOR_TARGETS}"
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
        if len(values) > MAX_FRACTIONS and (values != values.round()).any():
            raise GenboundsError(
                f"{path} has {len(values):,} different labels, with fractions such as "
                f"{values[values != values.round()][0]:g}, so they are no classes. {FOR_TARGETS}"
            )
        names = np.array([f"{value:.15g}" for value in values])
    if len(names) < 2:
        raise GenboundsError(
            f"{path} has only one class. Check that `label` names the column of classes."
        )
    return names.tolist(), merged[codes].astype(np.int64)
