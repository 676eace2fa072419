"""Inputs and labels from files of arrays. Pickled content is refused, and never loaded."""

import math
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.lazy import (
    MAX_STREAMED,
    blocks,
    fits,
    is_lazy,
    lazy,
    mapped,
    one_pass,
    rows_in_block,
    sorted_reading,
)
from genbounds.data.formats import check_count, reading
from genbounds.data.names import position
from genbounds.data.precision import is_too_fine

FIRST_ROWS = 2000


class Arrays(NamedTuple):
    x: Array
    labels: Array
    ids: Array | None = None
    dtype: str = ""
    """The file holds the inputs in this type, if they are whole numbers."""
    too_fine: Sequence[str] = ()
    """In these arrays, float32 cannot tell most numbers of some feature apart."""


class ArrayFile:
    kind: str
    streams = False
    """If so, its inputs can be read a block at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def sizes(self) -> dict[str, int]:
        """Count the numbers from the headers alone, so that a huge array is never loaded."""
        raise NotImplementedError

    def array(self, name: str) -> Array:
        raise NotImplementedError

    def inputs(self, name: str) -> Array:
        """Read an array of inputs, which is lazy where it is large and the format allows."""
        return self.array(name)

    def by_row(self, values: Array, count: int) -> Array:
        """Put the examples along the first axis."""
        return values

    def _pickled(self, name: str) -> GenboundsError:
        return GenboundsError(
            f"{self.path}: {name} is an array of Python objects, which needs a pickle, and none is "
            "ever loaded. Save it with .astype(float) or .astype(str)."
        )


class Npz(ArrayFile):
    kind = "npz"

    def sizes(self) -> dict[str, int]:
        sizes, npy = {}, np.lib.format
        with zipfile.ZipFile(self.path) as archive:
            for member in archive.namelist():
                with archive.open(member) as file:
                    is_first = npy.read_magic(file) == (1, 0)
                    read = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
                    sizes[member.removesuffix(".npy")] = math.prod(read(file)[0])
        return sizes

    def array(self, name: str) -> Array:
        with np.load(self.path, allow_pickle=False) as archive:
            try:
                return np.asarray(archive[name])
            except ValueError as error:
                raise self._pickled(name) if "allow_pickle" in str(error) else error from None


class Npy(ArrayFile):
    """Each array has a file of its own, and goes by the name that the config gives that."""

    kind, streams = "npy", True

    def __init__(self, path: Path, others: Mapping[str, str]) -> None:
        self.path, self._files = path, {"its array": str(path), **others}

    def _mapped(self, name: str) -> Array:
        with reading([Path(self._files[name])], self.kind):
            try:
                return np.lib.format.open_memmap(self._files[name], "r")
            except ValueError as error:
                raise self._pickled(name) if "Python objects" in str(error) else error from None

    def sizes(self) -> dict[str, int]:
        return {name: self._mapped(name).size for name in self._files}

    def array(self, name: str) -> Array:
        return np.array(self._mapped(name))

    def inputs(self, name: str) -> Array:
        if fits((values := self._mapped(name)).shape, one_pass()):
            return self.array(name)
        # Each block maps the file anew, so that the pages that it read are let go.
        return lazy(lambda rows: self._mapped(name)[rows], values.shape, values.dtype)


class Hdf5(ArrayFile):
    kind, streams = "HDF5", True

    def sizes(self) -> dict[str, int]:
        sizes: dict[str, int] = {}
        links: dict[str, object] = {}
        with h5py.File(self.path, "r", locking=False) as file:
            file.visititems_links(links.__setitem__)
            for name, link in links.items():
                is_array = isinstance(link, h5py.HardLink) and isinstance(file[name], h5py.Dataset)
                if isinstance(link, h5py.ExternalLink) or (
                    is_array and (file[name].is_virtual or file[name].external)
                ):
                    # A change to that other file would go unnoticed, and leave stale results.
                    raise GenboundsError(
                        f"{self.path}: {name} is stored in another file. Copy it in."
                    )
                if is_array:
                    sizes[name] = file[name].size or 0
        return sizes

    def array(self, name: str) -> Array:
        with h5py.File(self.path, "r", locking=False) as file:
            is_text = h5py.check_string_dtype(file[name].dtype)
            return np.array(file[name].asstr("utf-8")[()], str) if is_text else file[name][...]

    def inputs(self, name: str) -> Array:
        def read(rows: Array) -> Array:
            with reading([self.path], self.kind), h5py.File(self.path, "r", locking=False) as file:
                return sorted_reading(file[name], rows)

        with h5py.File(self.path, "r", locking=False) as file:
            shape, dtype = file[name].shape or (), file[name].dtype
            # Each shuffled row would unpack its chunk, so such a file is held if it fits.
            is_packed = bool(file[name].compression)
        is_held = not self.streams or fits(shape, None if is_packed else one_pass())
        return self.array(name) if is_held else lazy(read, shape, dtype)


class Mat(Hdf5):
    """From version 7.3 on, a MATLAB file is HDF5 with its axes reversed."""

    kind, streams = "a MATLAB file", False

    def sizes(self) -> dict[str, int]:
        from scipy.io import whosmat

        if h5py.is_hdf5(self.path):
            return {name: size for name, size in super().sizes().items() if name[0] != "#"}
        return {name: math.prod(shape) for name, shape, _ in whosmat(self.path)}

    def array(self, name: str) -> Array:
        from scipy import io, sparse

        values: Any
        if h5py.is_hdf5(self.path):
            values = super().array(name).T
        else:
            values = io.loadmat(self.path, variable_names=[name])[name]
        values = values.toarray() if sparse.issparse(values) else values
        if values.dtype == object and all(np.shape(cell) == (1,) for cell in values.flat):
            values = np.concatenate(values.ravel())  # It is a cell array of words.
        return np.asarray(values.ravel() if values.size == max(values.shape) else values)

    def by_row(self, values: Array, count: int) -> Array:
        if values.ndim == 1 or values.shape[-1] != count:
            return values
        if len(values) == count:
            raise GenboundsError(
                f"{self.path}: the inputs have the shape {values.shape}, so the examples may lie "
                "along either end. Save them as npz, with one row for each example."
            )
        return np.moveaxis(values, -1, 0)


def read_arrays(
    file: ArrayFile, label: str, features: Sequence[str] | None, groups: str | None = None
) -> Arrays:
    """``features`` may be left out if the file holds just one array besides the labels.

    One array keeps its shape, and several are flattened and joined.
    """
    with reading([path := file.path], file.kind):
        names = list(sizes := file.sizes())
        label = names[position(path, "array", label, names)]
        chosen = [names[position(path, "array", name, names)] for name in features or ()]
        groups = groups and names[position(path, "array", groups, names)]
        chosen = chosen or [name for name in names if name not in (label, groups)]
        if label in chosen or (not features and len(chosen) != 1):
            raise GenboundsError(
                f"{path}: say which arrays are the inputs, as in `features: [x]`. They must not "
                f"include the labels. The file has {', '.join(names)}."
            )
        streamed = chosen[0] if file.streams and len(chosen) == 1 else None
        check_count(path, sum(sizes[k] for k in {label, *chosen, groups or label} - {streamed}))
        check_count(path, sizes[chosen[0]], MAX_STREAMED)
        labels = _labels(path, label, file.array(label))
        ids = _labels(path, groups, file.array(groups)) if groups else None
        if ids is not None and len(ids) != len(labels):
            raise GenboundsError(f"{path}: {groups} must hold an id for each label in {label}.")
        read = file.inputs if streamed else file.array
        stored = [file.by_row(read(name), len(labels)) for name in chosen]
    parts = [_inputs(path, *pair, len(labels)) for pair in zip(chosen, stored, strict=True)]
    too_fine = [
        name
        for name, values in zip(chosen, stored, strict=True)
        if any(map(is_too_fine, _first_rows(values).T))
    ]
    x = np.hstack([part.reshape(len(labels), -1) for part in parts]) if parts[1:] else parts[0]
    dtype = np.result_type(*(values.dtype for values in stored))
    return Arrays(x, labels, ids, "" if dtype.kind == "f" else dtype.name, too_fine)


def _first_rows(values: Array) -> Array:
    count = min(FIRST_ROWS, 4 * rows_in_block(values.shape[1:])) if is_lazy(values) else FIRST_ROWS
    return np.asarray(values.reshape(len(values), -1)[:count])


def _labels(path: Path, name: str, labels: Array) -> Array:
    if labels.ndim == 0 or labels.size != len(labels) or labels.dtype.kind not in "biufSU":
        raise GenboundsError(
            f"{path}: {name} must hold one number or word for each example, and it has the shape "
            f"{labels.shape} and the type {labels.dtype}. For one-hot labels, save their argmax."
        )
    labels = labels.ravel()
    labels = np.char.decode(labels, "utf-8") if labels.dtype.kind == "S" else labels
    missing = np.char.strip(labels) == "" if labels.dtype.kind == "U" else ~np.isfinite(labels)
    if missing.any():
        row = missing.argmax()
        raise GenboundsError(f"{path}: {name}[{row}] is missing. Fill it in or remove that row.")
    return labels


def _inputs(path: Path, name: str, values: Array, count: int) -> Array:
    if values.dtype.kind not in "biuf" or values.shape[:1] != (count,) or not values.size:
        raise GenboundsError(
            f"{path}: {name} must hold real numbers, one row for each of the {count} labels, and "
            f"it has the shape {values.shape} and the type {values.dtype}."
        )
    if values.dtype == np.uint8 and not fits(values.shape):
        return values  # As floats, they would take four times the disk.

    def as_floats(rows: Array) -> Array:
        with np.errstate(over="ignore"):
            return rows.astype(np.float32, copy=False)

    x, start = mapped(values, as_floats), 0
    for block in blocks(x.reshape(count, -1)):
        if not np.isfinite(block).all():
            row, column = np.argwhere(~np.isfinite(block))[0]
            raise GenboundsError(
                f"{path}: {name}, row {start + row}, column {column} (counting from 0) is missing "
                "or not a finite float32 number. Correct it or remove that row."
            )
        start += len(block)
    return x
