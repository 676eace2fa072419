"""The HDF5 format: arrays with checksums, JSON for the rest, and no pickles."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np

from genbounds.core.arrays import Array, Weights
from genbounds.core.atomic import write_bytes
from genbounds.core.errors import GenboundsError
from genbounds.store.containment import first_fault, in_cache
from genbounds.store.origin import Origin

FORMAT_VERSION = 1
CHUNK_BYTES = 2**20


class DamagedFile(GenboundsError):
    def __init__(self, path: Path, reason: object) -> None:
        super().__init__(
            f"Cannot use {path}: it is truncated, damaged or no HDF5 file ({reason}). "
            "Delete it and run again to remake it."
        )


class ForeignFile(GenboundsError):
    """Its content may be sound, and somebody's only copy."""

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


def write(path: Path, arrays: Mapping[str, Any], attributes: Mapping[str, Any]) -> None:
    """Nested mappings become groups. Attributes that are lists or mappings become JSON."""
    # Built in memory: HDF5 neither locks a file nor meets a full disk, which it handles badly.
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        for name, value in attributes.items():
            file.attrs[name] = json.dumps(value) if isinstance(value, dict | list) else value
        _write_group(file, arrays)
    write_bytes(path, image.getbuffer())


def _write_group(group: h5py.Group, arrays: Mapping[str, Any]) -> None:
    for name, value in arrays.items():
        if isinstance(value, Mapping):
            _write_group(group.create_group(name, track_order=True), value)
            continue
        array = np.asarray(value)
        if array.ndim and array.size:
            rows = min(len(array), max(1, CHUNK_BYTES * len(array) // array.nbytes))
            chunk = (rows, *array.shape[1:])
            group.create_dataset(name, data=array, chunks=chunk, fletcher32=True)
        else:
            group.create_dataset(name, data=array)


def json_array(value: Any) -> Array:
    """JSON as an array of bytes, which unlike an attribute gets a checksum."""
    return np.frombuffer(json.dumps(value, allow_nan=False).encode(), np.uint8)


File = TypeVar("File", bound="Stored")
REQUIRED: Any = object()


class Stored:
    """A file in the cache. Its name is its key, and it must hold the result of that very job."""

    def __init__(self, path: str | Path) -> None:
        self.path, self._is_contained = Path(path), False

    def write(
        self, arrays: Mapping[str, Any], attributes: Mapping[str, Any], origin: Origin
    ) -> None:
        write(self.path, arrays, {**attributes, **origin, "key": self.path.stem})

    @contextmanager
    def _open(self) -> Iterator[h5py.File]:
        if not self.path.exists():
            raise GenboundsError(f"{self.path} is missing. Run the workflow again to remake it.")
        try:
            with h5py.File(self.path, "r", locking=False) as file:
                self._check(file.attrs)
                if not self._is_contained and (fault := first_fault(file)):
                    raise ForeignFile(self.path, fault)
                self._is_contained = True
                yield file
        except (OSError, KeyError, RuntimeError, SystemError, TypeError, ValueError) as error:
            if isinstance(error, OSError) and error.errno:  # the system's fault, not the file's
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

    def names(self, group: str = "/") -> list[str]:
        with self._entry(group) as entry:
            return list(entry)

    def array(self, name: str) -> Array:
        with self._entry(name) as entry:
            return np.asarray(entry[()])

    def group(self, name: str) -> Weights:
        with self._entry(name) as entry:
            return {inner: np.asarray(array[()]) for inner, array in entry.items()}

    def json(self, name: str) -> Any:
        return json.loads(self.array(name).tobytes())

    def settings(self) -> dict[str, Any]:
        """Of the job that made it."""
        return dict(json.loads(self.attribute("settings")))

    def inputs(self) -> dict[str, str]:
        """The files that this job read, by their role, relative to the results folder."""
        return dict(json.loads(self.attribute("inputs")))

    def input(self, role: str, kind: type[File]) -> File:
        return kind(in_cache(self.path.parents[2], self.inputs()[role]))
