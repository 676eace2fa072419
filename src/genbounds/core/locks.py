"""Advisory locks that end with their process, so a kill leaves nothing to unlock.

On a file system without locks every attempt succeeds. Work may then be done twice, but atomic
writes still keep each file whole.
"""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

POLL_SECONDS = 0.2


@contextmanager
def try_lock(path: Path) -> Iterator[bool]:
    """Yield whether the lock was taken."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        taken = True
        with suppress(OSError):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                taken = False
        yield taken


@contextmanager
def lock(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[bool]:
    """Wait for the lock, and yield whether somebody else had it first."""
    waited = False
    while True:
        with try_lock(path) as taken:
            if taken:
                yield waited
                return
        if not waited:
            on_wait()
        waited = True
        time.sleep(POLL_SECONDS)


def is_locked(path: Path) -> bool:
    with suppress(OSError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
