"""Outputs with readable names, such as a study's tables, which each new key overwrites.

A marker holds the key that wrote them last. A stamp, named after that key, is written when they
are all there, and lists them.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from genbounds.core.atomic import write_text
from genbounds.pipeline import history
from genbounds.pipeline.running import RunningJob, Settings, running
from genbounds.store.origin import Origin


@contextmanager
def publishing(settings: type[Settings]) -> Iterator[RunningJob[Settings]]:
    """Run a job as ``running`` does, and then write its marker and its stamp."""
    with running(settings) as job:
        plan, planned = job.plan, job.planned
        write_text(plan.resolve(planned.current_marker()), planned.key)
        yield job
        origin = job.origin()
        del origin["settings"], origin["inputs"]  # They are long, and the key stands for them.
        _finish(plan.resolve(planned.path), [*map(plan.resolve, planned.outputs)], origin)
        history.record_used(plan, planned)


def _finish(stamp: Path, outputs: Sequence[Path], origin: Origin) -> None:
    folder = stamp.parents[1]
    names = [os.path.relpath(path, folder) for path in outputs]
    listing = stamp.with_name(f"{stamp.name.rpartition('-')[0]}.files")
    # A table or figure that the study no longer makes would pass for a current one. The pages
    # of other configs' studies stay, with their tables.
    if not stamp.name.startswith("report"):
        with suppress(FileNotFoundError):
            for name in set(json.loads(listing.read_text(encoding="utf-8"))) - set(names):
                if ".." not in Path(name).parts and not Path(name).is_absolute():
                    (folder / name).unlink(missing_ok=True)
        write_text(listing, json.dumps(names))
    write_text(stamp, json.dumps(origin))
