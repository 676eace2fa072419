"""Progress of long jobs: a bar on a terminal, and occasional lines in the log."""

import logging
import os
import sys
import time
from types import TracebackType

from tqdm import tqdm

log = logging.getLogger(__name__)

QUIET_SECONDS = 5
LINE_SECONDS = 20


class Progress:
    """Counts epochs, or another ``unit``. Short jobs stay silent."""

    def __init__(self, label: str, done: int, total: int | None, unit: str = "epoch") -> None:
        self._label, self._unit = label, unit
        self._started = self._last_line = time.monotonic()
        self._bar = tqdm(
            desc=label,
            initial=done,
            total=total,
            unit=unit,
            delay=QUIET_SECONDS,
            leave=False,
            disable=not sys.stderr.isatty() or "GENBOUNDS_DISPLAY" in os.environ,
        )

    def __enter__(self) -> "Progress":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._bar.close()

    def finished(self, number: int, state: str) -> None:
        self._bar.set_postfix_str(state, refresh=False)
        self._bar.update()
        now = time.monotonic()
        show = self._bar.disable and now - self._last_line >= LINE_SECONDS
        if show:
            self._last_line = now
        log.log(
            logging.INFO if show else logging.DEBUG,
            f"{self._label}: {self._unit} {number}, {state}, {now - self._started:.0f} s",
        )
