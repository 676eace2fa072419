"""Damaged bytes can make the HDF5 library loop or crash, so another process reads it first."""

import faulthandler
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import h5py

from genbounds.store.containment import first_fault

SECONDS = 20.0
READ_WHOLE = 2**24  # Of a file with more bytes, only the structure is tried.


def unreadable(files: Sequence[Path], seconds: float = SECONDS) -> Iterator[Path]:
    """List the files that crash the reader, or take it longer than this."""
    while files:
        command = [sys.executable, "-P", "-m", __name__, str(seconds)]
        names = json.dumps(list(map(str, files)))
        done = subprocess.run(command, input=names, capture_output=True, text=True)
        if (finished := len(done.stdout)) == len(files):
            return
        yield files[finished]
        files = files[finished + 1 :]


def _read(path: Path) -> None:
    with h5py.File(path, "r", locking=False) as file:
        for name in file.attrs:
            with suppress(Exception):
                file.attrs.get(name)
        if first_fault(file) or path.stat().st_size > READ_WHOLE:
            return
        entries: dict[str, object] = {}
        file.visititems(entries.__setitem__)
        for entry in entries.values():
            with suppress(Exception):
                if isinstance(entry, h5py.Dataset):
                    entry[()]


if __name__ == "__main__":
    for listed in json.load(sys.stdin):
        faulthandler.dump_traceback_later(float(sys.argv[1]), exit=True)
        with suppress(Exception):  # The audit meets an ordinary error again, and names it.
            _read(Path(listed))
        print(end=".", flush=True)
