"""Write under a temporary name, then rename."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from genbounds.core.errors import GenboundsError


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Leave ``path`` with all that is written to the file or as it was, even after a kill."""
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = (
            "Free some space (`genbounds clean` lists unused files) and run again"
            if full
            else "Make its folder writable, or choose another results_dir"
        )
        raise GenboundsError(f"Cannot write {path}: {error.strerror}. {remedy}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with writing(path) as file:
        file.write(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())
