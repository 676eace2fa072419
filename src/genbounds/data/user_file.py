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
from genbounds.data.text_table import feature_names, read_table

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
    test_path: str | None = None
    test_label: str | None = None
    test_features: list[str] | None = None
    channels_last: int | None = None
    """If the images are height × width × this many channels, which then move to the front."""

    @property
    def has_fixed_test_set(self) -> bool:
        return bool(self.test_path or self.test_label or self.test_features)

    def load(self, test_size: int | None = None, downloaded: Dataset | None = None) -> Dataset:
        """Without a fixed test set, the split is random, and the same for every seed."""
        x, labels = self._read(self.path, self.label, self.features)
        pool = len(labels)
        if self.has_fixed_test_set:
            x, labels = self._with_test_set(x, labels)
        names, y = _classes(Path(self.path), labels)
        self._check_divisor(x)
        if self.channels_last:
            x = x.reshape(len(x), -1, self.channels_last).transpose(0, 2, 1).reshape(len(x), -1)
        examples = Examples(x if x.ndim > 1 else x[:, None], y)
        train, test = np.split(np.arange(len(y)), [pool]) if pool < len(y) else self._split(pool)
        if pool < len(y) and (unknown := set(y[test].tolist()) - set(y[train].tolist())):
            raise GenboundsError(
                f"The test set has the label {names[min(unknown)]!r}, and the training set in "
                f"{self.path} has not. Spell the labels alike in both."
            )
        return Dataset(examples.take(train), examples.take(test), names, self.divisor)

    def _split(self, count: int) -> list[Array]:
        tested = round(self.test_fraction * count)
        if not 0 < tested < count:
            raise GenboundsError(
                f"{self.path} has {count} rows, of which test_fraction {self.test_fraction} "
                "leaves none for testing or none for training. Change test_fraction, or add rows."
            )
        return np.split(stream(0, "split").permutation(count), [tested])[::-1]

    def _with_test_set(self, x: Array, labels: Array) -> tuple[Array, Array]:
        path, features = self.test_path or self.path, self.test_features or self.features
        if features is None and all(Path(p).suffix.lower() in TABLES for p in (self.path, path)):
            features = feature_names(Path(self.path), self.label)  # whatever their order there
        test_x, test_labels = self._read(path, self.test_label or self.label, features)
        if test_x[0].size != x[0].size or (
            x.ndim == test_x.ndim and x.shape[1:] != test_x.shape[1:]
        ):
            raise GenboundsError(
                f"A test input in {path} has the shape {test_x.shape[1:]}, and a training input "
                f"{x.shape[1:]}. Name the same features in both."
            )
        if np.array_equal(test_x, x):
            raise GenboundsError(f"The test set in {path} is the training set. Name another.")
        both = np.concatenate([labels.astype(str), test_labels.astype(str)])
        return np.concatenate([x, test_x.reshape(-1, *x.shape[1:])]), both

    def _read(self, written: str, label: str, features: list[str] | None) -> tuple[Array, Array]:
        path = Path(written)
        if path.suffix.lower() in TABLES:
            return read_table(path, label, features, self.decimal)
        if path.suffix.lower() in ARRAYS:
            return read_arrays(path, label, features)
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
