"""What a results folder remembers between runs: the code it last saw, and each study's files."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from genbounds.core.atomic import write_text
from genbounds.core.errors import GenboundsError
from genbounds.pipeline.jobs import Job, Plan
from genbounds.pipeline.logic import file_digests
from genbounds.store.layout import CACHE, STAMPS

LOGIC_RECORD = f"{CACHE}/logic.json"
PLANNED = f"{STAMPS}/planned.json"
USED = f"{STAMPS}/used.json"
MAX_NAMED = 2


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}


def _logic_of(jobs: Iterable[Job]) -> dict[str, dict[str, Any]]:
    """Give each stage's revisions, and the digest of each file."""
    found: dict[str, dict[str, Any]] = defaultdict(lambda: {"revisions": {}, "files": {}})
    for stage, kind, modules, code in {(j.stage, j.kind, j.modules, j.code) for j in jobs}:
        found[stage]["revisions"][" ".join([kind, *modules])] = code
        found[stage]["files"] |= file_digests(stage, modules)
    return found


def reasons_for_reruns(plan: Plan) -> list[str]:
    """Snakemake sees only missing files, as changed code gives a result a new address."""
    record, reasons = _read(plan.resolve(LOGIC_RECORD)), []
    for stage, now in sorted(_logic_of(plan.pending() if record else []).items()):
        before = record.get(stage, now)
        if _changed(before["revisions"], now["revisions"]):
            edited = _changed(before["files"], now["files"])
            files = ", ".join(edited[:MAX_NAMED])
            files += f" and {len(edited) - MAX_NAMED} more" if len(edited) > MAX_NAMED else ""
            cause = f"the code changed in {files}" if files else "its code has a new revision"
            reasons.append(f"Stage {stage} and all after it rerun: {cause}.")
    return reasons


def _changed(before: dict[str, str], now: dict[str, str]) -> list[str]:
    return [name for name in sorted(now) if before.get(name, now[name]) != now[name]]


def record_plan(plan: Plan) -> None:
    """Note the code of a run that starts, and its files, which then do not count as unused."""
    record = _read(plan.resolve(LOGIC_RECORD))
    for stage, now in _logic_of(plan.jobs.values()).items():
        record[stage] = {part: record.get(stage, now)[part] | now[part] for part in now}
    _write_if_changed(plan.resolve(LOGIC_RECORD), record)
    for name, study in plan.studies.items():
        _write_if_changed(plan.resolve(f"{name}/{PLANNED}"), study.cached)


def record_used(plan: Plan, finished: Job) -> None:
    """Note the files behind a study's tables, which a later, unfinished plan must not release."""
    for name, study in plan.studies.items():
        if study.tables == finished.path:
            _write_if_changed(plan.resolve(f"{name}/{USED}"), study.cached)


def studies_in(results_dir: Path) -> list[str]:
    return sorted(stamps.parent.name for stamps in results_dir.glob(f"*/{STAMPS}"))


def keys_in_use(study: Path) -> set[str]:
    stamped = {stamp.name.rpartition("-")[2] for stamp in (study / STAMPS).iterdir()}
    if not (planned := _read(study / PLANNED)):
        raise GenboundsError(
            f"{study / PLANNED} is missing or damaged. Run that study again first."
        )
    return stamped | {Path(path).stem for path in [*planned, *_read(study / USED)]}


def _write_if_changed(path: Path, value: Any) -> None:
    if _read(path) != value:
        write_text(path, json.dumps(value))
