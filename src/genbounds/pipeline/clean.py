"""Cached files that neither a config plans nor a study's folder refers to."""

import re
from pathlib import Path

from genbounds.core.errors import GenboundsError
from genbounds.core.locks import is_locked, lock
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.claims import live_claims
from genbounds.pipeline.config.load import Loaded
from genbounds.pipeline.history import keys_in_use, studies_in
from genbounds.pipeline.status import size_of
from genbounds.store.layout import CACHE, LOGS, lock_path

OURS = re.compile(r"\.?(?P<key>[0-9a-f]{20})\.(h5|log|json)(?P<temporary>\.\w+\.tmp)?")
"""Nothing else is ever listed, whatever a user has put in these folders."""


def unused_files(config: Loaded) -> dict[Path, int]:
    """With their sizes. A study's folder knows only its last run, perhaps one with ``--set``."""
    if not ((results_dir := config.results_dir) / CACHE).is_dir():
        return {}
    if live_claims(results_dir):
        raise GenboundsError(f"A workflow is running in {results_dir}. Clean when it has ended.")
    used = set().union(*(keys_in_use(results_dir / name) for name in studies_in(results_dir)))
    used |= {stamp.name.rpartition("-")[2] for stamp in results_dir.glob(".stamps/*")}
    used |= {job.key for job in build_plan(config).jobs.values()}
    unused = {}
    for path in sorted([*results_dir.glob(f"{CACHE}/*/*"), *results_dir.glob(f"{LOGS}/*/*")]):
        name = OURS.fullmatch(path.name)
        # Planning writes its notes again at once.
        if (
            not name
            or path.parent.name == "shapes"
            or is_locked(results_dir / lock_path(name["key"]))
        ):
            continue
        if name["temporary"] or name["key"] not in used:
            unused[path] = size_of(path)
    return unused


def delete_unused(config: Loaded) -> dict[Path, int]:
    if not ((results_dir := config.results_dir) / CACHE).is_dir():
        return {}
    with lock(results_dir / lock_path("claims")):  # no workflow starts meanwhile
        unused = unused_files(config)
        for path in unused:
            path.unlink(missing_ok=True)
    return unused
