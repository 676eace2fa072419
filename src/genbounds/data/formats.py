"""A data file's format, by its suffix, and its bytes, unpacked."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Literal

from genbounds.core.errors import GenboundsError

Format = Literal["csv", "arff", "parquet", "libsvm", "npz", "hdf5"]

MAX_FILE_BYTES = 2**30
SUFFIXES: dict[Format, tuple[str, ...]] = {
    "csv": (".csv", ".tsv", ".txt", ".data", ".dat", ".tab"),
    "arff": (".arff",),
    "parquet": (".parquet", ".pq"),
    "libsvm": (".libsvm", ".svm", ".svmlight"),
    "npz": (".npz",),
    "hdf5": (".h5", ".hdf5"),
}


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if len(names := [name for name in names if not name.endswith("/")]) != 1:
            raise GenboundsError(f"{path} holds {len(names)} files. Unpack the one that you mean.")
        return archive.open(names[0])


UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def format_of(path: Path) -> Format:
    suffix = (Path(path.stem) if path.suffix.lower() in UNPACKERS else path).suffix.lower()
    for name, suffixes in SUFFIXES.items():
        if suffix in suffixes:
            return name
    raise GenboundsError(
        f"The name of {path} tells no format that genbounds reads. Set `format` under data to one "
        f"of {', '.join(SUFFIXES)}, or save a spreadsheet as CSV."
    )


def content_of(path: Path) -> bytes:
    if (unpack := UNPACKERS.get(path.suffix.lower())) is None:
        return path.read_bytes()
    try:
        with unpack(path) as file:
            file.seek(MAX_FILE_BYTES)  # which keeps none of it in memory
            if file.read(1):
                raise GenboundsError(
                    f"{path} unpacks to over {MAX_FILE_BYTES / 2**30:.0f} GiB, the limit for a "
                    "data file. Use a subset of its rows."
                )
            file.seek(0)
            return bytes(file.read())
    except (
        OSError,
        EOFError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise GenboundsError(f"{path} cannot be unpacked ({error}). Fetch it again.") from error
