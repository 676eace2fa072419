"""Get a public file: from the disk if it is there, or else from a mirror."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from genbounds.core.atomic import write_bytes
from genbounds.core.errors import GenboundsError

log = logging.getLogger(__name__)

ATTEMPTS = 3
TIMEOUT_SECONDS = 30
MAX_BYTES = 2**28
REFUSALS = (401, 403, 404)

Content = TypeVar("Content")


@dataclass
class Search:
    """For one file. A ``check`` gives its content, or raises ValueError if it is the wrong one."""

    pause: float = 1.0
    problems: dict[str, str] = field(default_factory=dict)
    """By place."""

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
        # Loaded here, as planning reads this module and downloads nothing.
        import requests
        import smart_open
        import tenacity
        import urllib3

        def worth_retrying(error: BaseException) -> bool:
            response = error.response if isinstance(error, requests.HTTPError) else None
            return (
                isinstance(error, Exception) and getattr(response, "status_code", 0) not in REFUSALS
            )

        @tenacity.retry(
            retry=tenacity.retry_if_exception(worth_retrying),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=tenacity.wait_incrementing(self.pause, self.pause),
            reraise=True,
        )
        def attempt(url: str) -> Content:
            options = {"timeout": TIMEOUT_SECONDS} if url.startswith("http") else {}
            with smart_open.open(
                unquote(url), "rb", compression="disable", transport_params=options
            ) as file:
                received = file.read(MAX_BYTES)
            content = check(received)
            log.info(f"downloaded {url}")
            _keep(keep_as, received)
            return content

        for url in urls:
            try:
                return attempt(url)
            except (
                OSError,
                ValueError,
                NotImplementedError,
                urllib3.exceptions.HTTPError,
            ) as error:
                self.problems[url] = str(error)
        return None

    def failure(self, what: str, remedy: str) -> GenboundsError:
        tried = "".join(f"\n  {place}: {problem}" for place, problem in self.problems.items())
        return GenboundsError(f"Cannot get {what}.{tried}\n{remedy}")


def _keep(path: Path, content: bytes) -> None:
    """For other results folders. A file of the user's is never replaced, even a wrong one."""
    if path.exists():
        log.warning(f"{path} is not the expected file; a download was used in its place.")
        return
    try:
        write_bytes(path, content)
    except GenboundsError:
        log.warning(f"Could not keep the download in {path.parent}; going on without.")
