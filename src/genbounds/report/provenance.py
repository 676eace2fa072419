"""Record how a study's results came about: its config, the versions, and what each job used."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from genbounds.core.arrays import Row
from genbounds.core.atomic import write_text
from genbounds.report.tables import csv_text
from genbounds.store.hdf5 import Stored
from genbounds.store.layout import PROVENANCE_FILES, workflow_root

COLUMNS = ("stage", "device", "seconds", "peak_memory_mb", "code")


def _job(root: Path, file: str) -> Row:
    if not (root / file).exists():
        return {"file": file, "versions": {}}  # It was deleted, and no job has needed it since.
    attributes = Stored(root / file).attributes()
    found = {name: attributes[name] for name in COLUMNS}
    return found | {"file": file, "versions": json.loads(attributes["versions"])}


def _commit() -> str | None:
    """Return the commit of the git checkout that genbounds runs from, if there is one."""
    if (workflow_root() / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "-C", str(workflow_root()), "describe", "--always", "--dirty"]
            return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    return None


def write_provenance(
    root: Path, name: str, config: Mapping[str, Any], cached: Sequence[str], stamps: Sequence[str]
) -> None:
    jobs = [_job(root, file) for file in cached]
    jobs += [json.loads((root / stamp).read_text(encoding="utf-8")) for stamp in stamps]
    # Each library gets a list, as cached results may come from before an upgrade.
    seen = defaultdict(set, snakemake={metadata.version("snakemake")})
    for job in jobs:
        for library, version in job["versions"].items():
            seen[library].add(version)
    versions = {"commit": _commit(), "versions": {k: sorted(v) for k, v in sorted(seen.items())}}
    texts = (
        yaml.safe_dump({"studies": {name: config}}, sort_keys=False, allow_unicode=True),
        json.dumps(versions, indent=2) + "\n",
        csv_text([*COLUMNS, "file"], jobs),
    )
    for file, text in zip(PROVENANCE_FILES, texts, strict=True):
        write_text(root / name / file, text)
