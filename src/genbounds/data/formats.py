"""A data file's format, by its suffix, and its bytes, unpacked."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from genbounds.core.errors import GenboundsError
from genbounds.core.lazy import MAX_NUMBERS

Format = Literal[
    "csv", "jsonl", "xlsx", "arff", "parquet", "libsvm", "npy", "npz", "hdf5", "mat", "images"
]

MAX_FILE_BYTES, MAX_STREAMED_BYTES = 2**30, 2**40
STREAMING = " or, for one large array of inputs, npy or HDF5"
SUFFIXES: dict[Format, tuple[str, ...]] = {
    "csv": (".csv", ".tsv", ".txt", ".data", ".dat", ".tab"),
    "jsonl": (".jsonl", ".ndjson"),
    "xlsx": (".xlsx", ".xlsm"),
    "arff": (".arff",),
    "parquet": (".parquet", ".pq"),
    "libsvm": (".libsvm", ".svm", ".svmlight"),
    "npy": (".npy",),
    "npz": (".npz",),
    "hdf5": (".h5", ".hdf5"),
    "mat": (".mat",),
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
    if path.is_dir():
        return "images"
    suffix = (Path(path.stem) if path.suffix.lower() in UNPACKERS else path).suffix.lower()
    for name, suffixes in SUFFIXES.items():
        if suffix in suffixes:
            return name
    raise GenboundsError(
        f"The name of {path} tells no format that genbounds reads. Set `format` under data to one "
        f"of {', '.join(SUFFIXES)}, or save a spreadsheet as xlsx or CSV."
    )


@contextmanager
def reading(paths: Sequence[Path], kind: str) -> Iterator[None]:
    """Name the file in whatever error a library raises."""
    try:
        yield
    except GenboundsError:
        raise
    except ImportError as error:
        raise GenboundsError(f"{kind} needs an extra: pip install 'genbounds[tables]'.") from error
    except Exception as error:  # Each library and each kind of damage raises its own.
        raise GenboundsError(
            f"{' or '.join(map(str, paths))} cannot be read as {kind} ({type(error).__name__}: "
            f"{error}). Correct it, or set `format` under data."
        ) from error


def check_count(path: Path, numbers: int, most: int | None = None) -> None:
    if numbers > (most := most or MAX_NUMBERS):
        raise GenboundsError(f"{path} holds over {most:,} numbers. Use fewer rows{STREAMING}.")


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
