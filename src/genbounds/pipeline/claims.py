"""Workflows that share a results folder run side by side, unless they would write the same files.

Each running workflow holds a lock on a claim that lists its studies and its unfinished jobs.
"""

import json
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from genbounds.core.atomic import write_text
from genbounds.core.locks import is_locked, lock
from genbounds.pipeline.jobs import Plan
from genbounds.store.layout import CACHE, lock_path

CLAIMS = f"{CACHE}/claims"


def live_claims(results_dir: Path) -> dict[Path, set[str]]:
    claims = {}
    for path in (results_dir / CLAIMS).glob("*.json"):
        if is_locked(path):
            with suppress(FileNotFoundError):
                claims[path] = set(json.loads(path.read_text(encoding="utf-8")))
    return claims


@contextmanager
def claim(plan: Plan, on_wait: Callable[[], None]) -> Iterator[None]:
    path = plan.resolve(f"{CLAIMS}/{uuid.uuid4().hex}.json")
    write_text(path, "[]")  # This gives the clear message for a full or read-only disk.
    with ExitStack() as held:
        held.callback(path.unlink, missing_ok=True)
        while True:
            with lock(plan.resolve(lock_path("claims"))):
                wanted = {job.path for job in plan.pending()} | set(plan.studies)
                claims = live_claims(Path(plan.results_dir))
                rival = next((other for other, taken in claims.items() if taken & wanted), None)
                if rival is None:
                    write_text(path, json.dumps(sorted(wanted)))
                    held.enter_context(lock(path))
                    break
            on_wait()
            with lock(rival):
                rival.unlink(missing_ok=True)
        yield
