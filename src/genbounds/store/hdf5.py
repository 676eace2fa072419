"""The HDF5 format: arrays with checksums, JSON for the rest, and no pickles."""

import errno
import io
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np

from genbounds.core.arrays import Array, Weights, chunks
from genbounds.core.atomic import write_bytes, writing
from genbounds.core.errors import GenboundsError
from genbounds.core.lazy import fits, is_lazy, lazy, rows_in_block, sorted_reading
from genbounds.store import frozen
from genbounds.store.containment import first_fault, in_cache
from genbounds.store.origin import Origin

FORMAT_VERSION = 2
"""Version 2 adds frozen weights by their hash. A file that has none is still of version 1."""
CHUNK_BYTES, LAZY_CHUNK_BYTES, SPARE_BYTES = 2**20, 2**16, 2**26
SLASH = "\N{DIVISION SLASH}"
"""It stands for a slash in a weight's name, which HDF5 would take for a group."""


class DamagedFile(GenboundsError):
    def __init__(self, path: Path, reason: object) -> None:
        super().__init__(
            f"Cannot use {path}: it is truncated, damaged or no HDF5 file ({reason}). "
            "Delete it and run again to remake it."
        )


class ForeignFile(GenboundsError):
    """The file may be sound and somebody's only copy, so the user is not told to delete it."""

    def __init__(self, path: Path, reason: str) -> None:
        self.reason = reason
        super().__init__(
            f"Cannot use {path}: {reason}. Move it out of the results folder and run again."
        )


class MissingName(GenboundsError):
    def __init__(self, path: Path, name: str) -> None:
        super().__init__(
            f"{path} has no {name!r}. Keep the file: it may be sound, and from another version "
            "of genbounds."
        )


@dataclass(frozen=True)
class Entries:
    """The content of a file or a group. Attributes that are lists or mappings become JSON."""

    arrays: Mapping[str, Any] = field(default_factory=dict)
    """A mapping or further entries among these become a group."""
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def __or__(self, other: "Entries") -> "Entries":
        return Entries({**self.arrays, **other.arrays}, {**self.attributes, **other.attributes})


def write(path: Path, arrays: Mapping[str, Any], attributes: Mapping[str, Any]) -> None:
    entries = Entries(arrays, {"format_version": 1, **attributes})
    if streamed := _lazy_bytes(entries):
        with writing(path) as target:
            if shutil.disk_usage(path.parent).free < streamed + SPARE_BYTES:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            with h5py.File(target, "w") as file:
                _write_group(file, entries)
        return
    # Any other file is built in memory, as HDF5 handles a full disk badly.
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        _write_group(file, entries)
    write_bytes(path, image.getbuffer())


def _lazy_bytes(value: Any) -> int:
    if isinstance(value, Mapping | Entries):
        arrays = value.arrays if isinstance(value, Entries) else value
        return sum(map(_lazy_bytes, arrays.values()))
    return value.size * value.dtype.itemsize if is_lazy(value) else 0


def _write_lazy(group: h5py.Group, name: str, x: Array) -> None:
    """Small chunks make single rows quick to read."""
    rows = min(len(x), max(1, LAZY_CHUNK_BYTES * len(x) // _lazy_bytes(x)))
    stored = group.create_dataset(
        name, x.shape, x.dtype, chunks=(rows, *x.shape[1:]), fletcher32=True
    )
    for part in chunks(len(x), rows_in_block(x.shape[1:])):
        stored[part] = x[part]


def _write_group(group: h5py.Group, entries: Entries) -> None:
    for name, value in entries.attributes.items():
        group.attrs[name] = json.dumps(value) if isinstance(value, dict | list) else value
    for name, value in entries.arrays.items():
        if isinstance(value, Mapping | Entries):
            inner = value if isinstance(value, Entries) else Entries(value)
            _write_group(group.create_group(name, track_order=True), inner)
            continue
        if is_lazy(value):
            _write_lazy(group, name, value)
            continue
        array, name = np.asarray(value), name if group.name == "/" else name.replace("/", SLASH)
        if group.name != "/" and (reference := frozen.reference_to(array)):
            group.create_dataset(name, data=reference[1]).attrs[frozen.SOURCE] = reference[0]
            group.file.attrs["format_version"] = FORMAT_VERSION
        elif array.ndim and array.size:
            rows = min(len(array), max(1, CHUNK_BYTES * len(array) // array.nbytes))
            chunk = (rows, *array.shape[1:])
            group.create_dataset(name, data=array, chunks=chunk, fletcher32=True)
        else:
            group.create_dataset(name, data=array)


def json_array(value: Any) -> Array:
    """Encode JSON as an array of bytes, which unlike an attribute gets a checksum."""
    return np.frombuffer(json.dumps(value, allow_nan=False).encode(), np.uint8)


File = TypeVar("File", bound="Stored")
REQUIRED: Any = object()


class Stored:
    """A file in the cache. Its name is its key, and it must hold the result of that very job."""

    def __init__(self, path: str | Path, within: str = "/") -> None:
        """``within`` names a group that stands for the whole file."""
        self.path, self.within, self._is_contained = Path(path), within, False

    def write(
        self, arrays: Mapping[str, Any], attributes: Mapping[str, Any], origin: Origin
    ) -> None:
        write(self.path, arrays, {**attributes, **origin, "key": self.path.stem})

    @contextmanager
    def _open(self) -> Iterator[h5py.Group]:
        if not self.path.exists():
            raise GenboundsError(f"{self.path} is missing. Run the workflow again to remake it.")
        try:
            # Through a file object, HDF5 takes no lock, and minds no other handle on the file.
            with self.path.open("rb") as opened, h5py.File(opened, "r") as file:
                self._check(file.attrs)
                if not self._is_contained and (fault := first_fault(file)):
                    raise ForeignFile(self.path, fault)
                self._is_contained = True
                yield file[self.within]
        except (OSError, KeyError, RuntimeError, SystemError, TypeError, ValueError) as error:
            if isinstance(error, OSError) and error.errno:  # The system is at fault, not the file.
                reason = os.strerror(error.errno)
                raise GenboundsError(f"Cannot read {self.path}: {reason}.") from error
            raise DamagedFile(self.path, error) from error

    def _check(self, attributes: Mapping[str, Any]) -> None:
        if "format_version" not in attributes:
            raise ForeignFile(self.path, "genbounds did not write it")
        if int(attributes["format_version"]) > FORMAT_VERSION:
            raise GenboundsError(
                f"{self.path} has format version {attributes['format_version']}, and this "
                f"genbounds reads up to {FORMAT_VERSION}. Upgrade genbounds."
            )
        self._check_key(attributes)

    def _check_key(self, attributes: Mapping[str, Any]) -> None:
        if attributes.get("key") != self.path.stem:
            raise ForeignFile(self.path, "it holds the result of another job")

    @contextmanager
    def _entry(self, name: str) -> Iterator[Any]:
        with self._open() as file:
            if name not in file:
                raise MissingName(self.path, name)
            yield file[name]

    def __contains__(self, name: str) -> bool:
        with self._open() as file:
            return name in file

    def attributes(self) -> dict[str, Any]:
        with self._open() as file:
            return {k: v.item() if isinstance(v, np.generic) else v for k, v in file.attrs.items()}

    def attribute(self, name: str, default: Any = REQUIRED) -> Any:
        if (value := self.attributes().get(name, default)) is REQUIRED:
            raise MissingName(self.path, name)
        return value

    def names(self, group: str = ".") -> list[str]:
        with self._entry(group) as entry:
            return list(entry)

    def array(self, name: str) -> Array:
        with self._entry(name) as entry:
            return np.asarray(entry[()])

    def inputs_at(self, name: str, most: int | None = None) -> Array:
        """Read an array of inputs, which stays in the file if it has more than ``most`` numbers."""

        def read(rows: Array) -> Array:
            with self._entry(name) as entry:
                return sorted_reading(entry, rows)

        with self._entry(name) as entry:
            shape, dtype = entry.shape, entry.dtype
        return self.array(name) if fits(shape, most) else lazy(read, shape, dtype)

    def array_if_any(self, name: str) -> Array | None:
        return self.array(name) if name in self else None

    def group(self, name: str) -> Weights:
        with self._entry(name) as entry:
            stored = ((k, item) for k, item in entry.items() if isinstance(item, h5py.Dataset))
            arrays = {inner: np.asarray(array[()]) for inner, array in stored}
            has_any = entry.file.attrs["format_version"] > 1
            sources = {k: entry[k].attrs.get(frozen.SOURCE) for k in arrays if has_any}
        arrays |= {
            inner: frozen.referred_to(str(source), arrays[inner], self.path)
            for inner, source in sources.items()
            if source
        }
        return {inner.replace(SLASH, "/"): array for inner, array in arrays.items()}

    def entries(self, group: str = ".") -> Entries:
        """Read all that a group holds. An inner group with nothing but arrays becomes a dict."""
        with self._entry(group) as entry:
            inner = [name for name, item in entry.items() if isinstance(item, h5py.Group)]
            attributes = {k: v for k, v in entry.attrs.items() if k != "format_version"}
        found = {name: self.entries(f"{group}/{name}") for name in inner}
        groups = {name: k if k.attributes else k.arrays for name, k in found.items()}
        return Entries(self.group(group) | groups, attributes)

    def json(self, name: str) -> Any:
        return json.loads(self.array(name).tobytes())

    def settings(self) -> dict[str, Any]:
        """Return the settings of the job that made the file."""
        return dict(json.loads(self.attribute("settings")))

    def inputs(self) -> dict[str, str]:
        """Return the files that the job read, by their role, relative to the results folder."""
        return dict(json.loads(self.attribute("inputs")))

    def input(self, role: str, kind: type[File]) -> File:
        return kind(in_cache(self.path.parents[2], self.inputs()[role]))
