"""Progress of long jobs: a bar on a terminal, and occasional lines in the log."""

import logging
import os
import sys
import time
from types import TracebackType

log = logging.getLogger(__name__)

QUIET_SECONDS = 5
LINE_SECONDS = 20


class Progress:
    """Counts epochs, or another ``unit``. Short jobs stay silent."""

    def __init__(self, label: str, done: int, total: int | None, unit: str = "epoch") -> None:
        self._label, self._unit = label, unit
        self._started = self._last_line = time.monotonic()
        self._bar = None
        if sys.stderr.isatty() and "GENBOUNDS_DISPLAY" not in os.environ:
            from tqdm import tqdm

            self._bar = tqdm(
                desc=label, unit=unit, leave=False, initial=done, total=total, delay=QUIET_SECONDS
            )

    def __enter__(self) -> "Progress":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._bar is not None:
            self._bar.close()

    def finished(self, number: int, state: str) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(state, refresh=False)
            self._bar.update(number - self._bar.n)
        now = time.monotonic()
        show = self._bar is None and now - self._last_line >= LINE_SECONDS
        if show:
            self._last_line = now
        log.log(
            logging.INFO if show else logging.DEBUG,
            f"{self._label}: {self._unit} {number}, {state}, {now - self._started:.0f} s",
        )
