"""A user's own data file as a source."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.core.errors import GenboundsError
from genbounds.core.streams import stream
from genbounds.data.array_file import read_arrays
from genbounds.data.dataset import Dataset
from genbounds.data.names import folded
from genbounds.data.text_table import read_table

MAX_CLASSES = 1000
SMALLEST, LARGEST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)
TABLES = (".csv", ".tsv", ".txt")
ARRAYS = (".npz", ".h5", ".hdf5")


@dataclass(frozen=True)
class UserFile:
    path: str
    label: str
    features: list[str] | None = None
    divisor: float = 1.0
    decimal: str | None = None
    test_fraction: float = 0.2
    label_noise: float = 0.0
    name: str = "file"

    def load(self, test_size: int | None = None, downloaded: Dataset | None = None) -> Dataset:
        """The split into training pool and test set is random, and the same for every seed."""
        x, labels = self._read()
        names, y = _classes(Path(self.path), labels)
        self._check_divisor(x)
        tested = round(self.test_fraction * len(y))
        if not 0 < tested < len(y):
            raise GenboundsError(
                f"{self.path} has {len(y)} rows, of which test_fraction {self.test_fraction} "
                "leaves none for testing or none for training. Change test_fraction, or add rows."
            )
        examples = Examples(x if x.ndim > 1 else x[:, None], y)
        test, train = np.split(stream(0, "split").permutation(len(y)), [tested])
        return Dataset(examples.take(train), examples.take(test), names, self.divisor)

    def _read(self) -> tuple[Array, Array]:
        path = Path(self.path)
        if path.suffix.lower() in TABLES:
            return read_table(path, self.label, self.features, self.decimal)
        if path.suffix.lower() in ARRAYS:
            return read_arrays(path, self.label, self.features)
        raise GenboundsError(
            f"{path} is not a kind of file that genbounds reads. Save it as one of "
            f"{', '.join(TABLES + ARRAYS)}."
        )

    def _check_divisor(self, x: Array) -> None:
        overflows = max(float(x.max()), -float(x.min())) > LARGEST * min(1, self.divisor)
        if overflows or not SMALLEST <= self.divisor <= LARGEST:
            raise GenboundsError(
                f"{self.path}: the divisor {self.divisor:g} takes its inputs out of float32's "
                "range. Use one nearer to 1."
            )


def _as_number(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _classes(path: Path, labels: Array) -> tuple[list[str], Array]:
    """Classes in numerical order if all labels are numbers, or else in alphabetical order."""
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
