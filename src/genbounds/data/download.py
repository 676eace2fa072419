"""Get a public file from the disk if it is there, or else from a mirror."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlparse

from genbounds.core.atomic import write_bytes
from genbounds.core.errors import GenboundsError
from genbounds.core.progress import Progress

log = logging.getLogger(__name__)

ROUNDS = 3
TIMEOUT_SECONDS = 30
MAX_BYTES, MEGABYTE = 2**28, 10**6

Content = TypeVar("Content")


@dataclass
class Search:
    """The search for one file. A ``check`` gives its content, or raises ValueError if it is the
    wrong file."""

    pause: float = 1.0
    problems: dict[str, str] = field(default_factory=dict)
    """What went wrong at each path and URL."""

    def on_disk(self, paths: Sequence[Path], check: Callable[[Path], Content]) -> Content | None:
        for path in paths:
            try:
                return check(path)
            except (OSError, ValueError) as error:
                self.problems[str(path)] = str(error)
        return None

    def download(
        self, urls: Sequence[str], check: Callable[[bytes], Content], keep_as: Path
    ) -> Content | None:
        """Go round the mirrors, so that one which is down does not hold up the others."""
        for url in [*urls] * ROUNDS:
            time.sleep(self.pause if url in self.problems else 0)
            try:
                content = check(received := _received(url, keep_as.name))
            except Exception as error:  # each protocol raises its own
                self.problems[url] = str(error)
            else:
                log.info(f"downloaded {url}")
                _keep(keep_as, received)
                return content
        return None

    def failure(self, what: str, remedy: str) -> GenboundsError:
        tried = "".join(f"\n  {place}: {problem}" for place, problem in self.problems.items())
        return GenboundsError(f"Cannot get {what}.{tried}\n{remedy}")


def _received(url: str, name: str) -> bytes:
    """The bar shows on a terminal. The lines in the log reach the workflow's own display."""
    import smart_open  # Planning reads this module, and downloads nothing.

    place = unquote(urlparse(url).path) if url.startswith("file:") else url
    options = {"timeout": TIMEOUT_SECONDS} if url.startswith("http") else {}
    received = bytearray()
    with (
        smart_open.open(place, "rb", compression="disable", transport_params=options) as file,
        Progress(name, 0, None, "MB") as progress,
    ):
        while len(received) < MAX_BYTES and (part := file.read(MEGABYTE)):
            received += part
            progress.finished(len(received) // MEGABYTE, "downloading")
    return bytes(received)


def _keep(path: Path, content: bytes) -> None:
    """Save a download for other results folders, but never over a file of the user's."""
    if path.exists():
        log.warning(f"{path} is not the expected file; a download was used in its place.")
        return
    try:
        write_bytes(path, content)
    except GenboundsError:
        log.warning(f"Could not keep the download in {path.parent}; going on without.")
