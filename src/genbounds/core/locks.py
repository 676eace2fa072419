"""Advisory locks that end with their process, so a kill leaves nothing to unlock.

On a file system without locks every attempt succeeds. Work may then be done twice, but atomic
writes still keep each file whole. ``FileLock`` would instead fail there, or leave a marker file.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor


@contextmanager
def lock(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold the lock, calling ``on_wait`` first if another process has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        with suppress(OSError):
            if not lock_descriptor(file.fileno(), blocking=False):
                on_wait()
                lock_descriptor(file.fileno())
        yield


def is_locked(path: Path) -> bool:
    # NFS locks only a file that is open for writing.
    with suppress(OSError), path.open("r+") as file:
        return not lock_descriptor(file.fileno(), blocking=False)
    return False
