"""A user's own data file as a pool."""

import math
from pathlib import Path

import numpy as np

from genbounds.arrays import Array, Examples, Spec
from genbounds.data.array_file import read_arrays
from genbounds.data.names import folded
from genbounds.data.pool import Pool
from genbounds.data.text_table import read_table
from genbounds.errors import GenboundsError
from genbounds.streams import stream

MOST_CLASSES = 1000
SMALLEST, LARGEST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)
TABLES = (".csv", ".tsv", ".txt")
ARRAYS = (".npz", ".h5", ".hdf5")


def load(spec: Spec, fetched: None = None) -> Pool:
    """The split into training pool and test set is random, and the same for every seed."""
    path = Path(spec["path"])
    if path.suffix.lower() in TABLES:
        x, labels = read_table(path, spec["label"], spec["features"], spec["decimal"])
    elif path.suffix.lower() in ARRAYS:
        x, labels = read_arrays(path, spec["label"], spec["features"])
    else:
        raise GenboundsError(
            f"{path} is not a kind of file that genbounds reads. Save it as one of "
            f"{', '.join(TABLES + ARRAYS)}."
        )
    names, y = _classes(path, labels)
    layout, x = tuple(side for side in x.shape[1:] if side > 1), x.reshape(len(y), -1)
    divisor = spec["divisor"]
    if max(float(x.max()), -float(x.min())) > LARGEST * min(1, divisor) or not (
        SMALLEST <= divisor <= LARGEST
    ):
        raise GenboundsError(
            f"{path}: the divisor {divisor:g} takes its inputs out of float32's range. Use one "
            "nearer to 1."
        )
    tested = round(spec["test_fraction"] * len(y))
    if not 0 < tested < len(y):
        raise GenboundsError(
            f"{path} has {len(y)} rows, of which test_fraction {spec['test_fraction']} leaves none "
            "for testing or none for training. Change test_fraction, or add rows."
        )
    test, train = np.split(stream(0, "split").permutation(len(y)), [tested])
    parts = Examples(x[train], y[train]), Examples(x[test], y[test])
    return Pool(*parts, names, divisor, layout if len(layout) > 1 else ())


def _as_number(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _classes(path: Path, labels: Array) -> tuple[list[str], Array]:
    """Classes in numerical order if all labels are numbers, or else in alphabetical order."""
    written, codes = np.unique(labels, return_inverse=True)
    if len(written) > MOST_CLASSES:
        raise GenboundsError(
            f"{path} has {len(written):,} different labels, and the limit is {MOST_CLASSES:,}. "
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
