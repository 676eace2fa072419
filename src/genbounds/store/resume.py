"""The saved state of a long job, from which it goes on after a kill."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from genbounds.core.runtime import State
from genbounds.store.hdf5 import DamagedFile, ForeignFile, Stored

log = logging.getLogger(__name__)


class ResumeFile(Stored):
    """Saves at most once in ``seconds``."""

    def __init__(self, path: str | Path, seconds: float = 60.0) -> None:
        super().__init__(path)
        self._seconds = seconds
        self._saved_at = time.monotonic()

    def load(self) -> State | None:
        if not self.path.exists():
            return None
        try:
            return {name: self.group(name) for name in self.names()}
        except (DamagedFile, ForeignFile):
            log.warning(f"The saved state {self.path} is damaged, so this job starts afresh.")
            return None

    def save_if_due(self, state: Callable[[], State]) -> None:
        if time.monotonic() - self._saved_at >= self._seconds:
            self.write(state(), {}, {})
            self._saved_at = time.monotonic()

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
