"""Write under a temporary name, then rename."""

import errno
import os
import uuid
from contextlib import suppress
from pathlib import Path

from genbounds.core.errors import GenboundsError


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    """Leave ``path`` with all of the content or as it was, even after a kill."""
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as file:
            file.write(content)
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


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())
