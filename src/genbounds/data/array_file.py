"""Features and labels from NPZ and HDF5 files. Pickled content is refused, never loaded."""

import math
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.data.dataset import MAX_NUMBERS
from genbounds.data.names import position


def read_arrays(
    path: Path, label: str, features: Sequence[str] | None, is_npz: bool, groups: str | None = None
) -> tuple[Array, Array, Array | None]:
    """Return the inputs, the labels and any groups.

    ``features`` may be left out if the file holds just one array besides the labels.

    One array keeps its shape, and several are flattened and joined.
    """
    try:
        sizes = _npz_sizes(path) if is_npz else _hdf5_sizes(path)
        names = list(sizes)
        label = names[position(path, "array", label, names)]
        chosen = [names[position(path, "array", name, names)] for name in features or ()]
        groups = groups and names[position(path, "array", groups, names)]
        chosen = chosen or [name for name in names if name not in (label, groups)]
        if label in chosen or (not features and len(chosen) != 1):
            raise GenboundsError(
                f"{path}: say which arrays are the inputs, as in `features: [x]`. They must not "
                f"include the labels. The file has {', '.join(names)}."
            )
        if sum(sizes[name] for name in {label, *chosen, groups or label}) > MAX_NUMBERS:
            raise GenboundsError(f"{path} holds over {MAX_NUMBERS:,} numbers. Use fewer rows.")
        labels = _labels(path, label, _array(path, label, is_npz))
        ids = _labels(path, groups, _array(path, groups, is_npz)) if groups else None
        if ids is not None and len(ids) != len(labels):
            raise GenboundsError(f"{path}: {groups} must hold an id for each label in {label}.")
        parts = [_inputs(path, name, _array(path, name, is_npz), len(labels)) for name in chosen]
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise GenboundsError(
            f"{path} is damaged or of another kind ({error}). Save it again."
        ) from error
    if len(parts) == 1:
        return parts[0], labels, ids
    return np.hstack([part.reshape(len(labels), -1) for part in parts]), labels, ids


def _npz_sizes(path: Path) -> dict[str, int]:
    """Count from the headers alone, so that a file that unpacks to a huge one is not loaded."""
    sizes = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                first = np.lib.format.read_magic(file) == (1, 0)
                npy = np.lib.format
                shape = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)[0]
            sizes[member.removesuffix(".npy")] = math.prod(shape)
    return sizes


def _hdf5_sizes(path: Path) -> dict[str, int]:
    sizes: dict[str, int] = {}
    links: dict[str, object] = {}
    with h5py.File(path, "r", locking=False) as file:
        file.visititems_links(links.__setitem__)
        for name, link in links.items():
            is_array = isinstance(link, h5py.HardLink) and isinstance(file[name], h5py.Dataset)
            if isinstance(link, h5py.ExternalLink) or (
                is_array and (file[name].is_virtual or file[name].external)
            ):
                # A change to that other file would go unnoticed, and leave stale results.
                raise GenboundsError(f"{path}: {name} is stored in another file. Copy it in.")
            if is_array:
                sizes[name] = file[name].size or 0
    return sizes


def _array(path: Path, name: str, is_npz: bool) -> Array:
    if not is_npz:
        with h5py.File(path, "r", locking=False) as file:
            is_text = h5py.check_string_dtype(file[name].dtype)
            return np.array(file[name].asstr("utf-8")[()], str) if is_text else file[name][...]
    with np.load(path, allow_pickle=False) as archive:
        try:
            return np.asarray(archive[name])
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise GenboundsError(
                f"{path}: {name} is an array of Python objects, which needs a pickle, and none is "
                "ever loaded. Save it with .astype(float) or .astype(str)."
            ) from error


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
    with np.errstate(over="ignore"):
        x = values.reshape(count, -1).astype(np.float32, copy=False)
    if not np.isfinite(x).all():
        row, column = np.argwhere(~np.isfinite(x))[0]
        raise GenboundsError(
            f"{path}: {name}, row {row}, column {column} (counting from 0) is missing or not a "
            "finite float32 number. Correct it or remove that row."
        )
    return x.reshape(values.shape)
