"""Get a public data set's files: from ``data_dir`` if they are there, or else from a mirror."""

import http.client
import logging
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path

from genbounds.core.arrays import Array, Examples
from genbounds.core.atomic import write_bytes
from genbounds.core.errors import GenboundsError
from genbounds.data.dataset import Dataset
from genbounds.data.idx import FILES, RELEASES, Release, candidates, parse, verified

log = logging.getLogger(__name__)

ATTEMPTS = 3
TIMEOUT_SECONDS = 30
MAX_BYTES = 2**26


def fetch_dataset(name: str, data_dir: Path, mirrors: Sequence[str] | None) -> Dataset:
    """A public data set as its files have it."""
    arrays = fetch(RELEASES[name], data_dir, mirrors)
    train, test = (Examples(arrays[f"{part}/x"], arrays[f"{part}/y"]) for part in ("train", "test"))
    return Dataset(train, test, class_names=[])


def fetch(
    release: Release, data_dir: Path, mirrors: Sequence[str] | None = None, pause: float = 1.0
) -> dict[str, Array]:
    """The four arrays, under the keys of ``FILES``. ``mirrors`` replace the release's own."""
    mirrors = release.mirrors if mirrors is None else mirrors
    arrays = {}
    for (part, file), sha256 in zip(FILES.items(), release.sha256, strict=True):
        problems: dict[str, str] = {}
        content = _on_disk(candidates(release, data_dir, file), sha256, problems)
        if content is None:
            urls = [f"{mirror.rstrip('/')}/{file}.gz" for mirror in mirrors]
            keep_as = data_dir / release.name / f"{file}.gz"
            content = _downloaded(urls, sha256, keep_as, pause, problems)
        if content is None:
            tried = "".join(f"\n  {place}: {problem}" for place, problem in problems.items())
            raise GenboundsError(
                f"Cannot get {file} of {release.name}.{tried}\nPut these files, gzipped or not, in "
                f"{data_dir / release.name}, or set data_dir to a folder that holds "
                f"{release.name}/: {', '.join(FILES.values())}."
            )
        arrays[part] = parse(content)
    return arrays


def _on_disk(paths: Sequence[Path], sha256: str, problems: dict[str, str]) -> bytes | None:
    for path in paths:
        try:
            return verified(path.read_bytes(), sha256)
        except (OSError, ValueError) as error:
            problems[str(path)] = str(error)
    return None


def _downloaded(
    urls: list[str], sha256: str, keep_as: Path, pause: float, problems: dict[str, str]
) -> bytes | None:
    for attempt in range(ATTEMPTS):
        time.sleep(pause * attempt if urls else 0)
        for url in list(urls):
            try:
                with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
                    received = response.read(MAX_BYTES)
                content = verified(received, sha256)
            except (OSError, ValueError, http.client.HTTPException) as error:
                problems[url] = str(error)
                if isinstance(error, urllib.error.HTTPError) and error.code in (401, 403, 404):
                    urls.remove(url)  # a refusal is final
                continue
            log.info(f"downloaded {url}")
            _keep(keep_as, received)
            return content
    return None


def _keep(path: Path, content: bytes) -> None:
    """For other results folders. A file of the user's is never replaced, even a wrong one."""
    if path.exists():
        log.warning(f"{path} is not the expected file; a download was used in its place.")
        return
    try:
        write_bytes(path, content)
    except GenboundsError:
        log.warning(f"Could not keep the download in {path.parent}; going on without.")
