"""How far each study of a plan has come."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from genbounds.core.locks import is_locked
from genbounds.pipeline.history import studies_in
from genbounds.pipeline.jobs import Job, Plan
from genbounds.store.layout import lock_path, resume_path

STATES = ("finished", "running", "resumable", "missing")


def state_of(plan: Plan, job: Job) -> str:
    if plan.finished(job):
        return "finished"
    if is_locked(plan.resolve(lock_path(job.lock_name()))):
        return "running"
    return "resumable" if plan.resolve(resume_path(job.key)).exists() else "missing"


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size if path.is_file() else 0
    except FileNotFoundError:  # a running job renamed it
        return 0


def size_text(size: float) -> str:
    for unit in ("B", "kB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"


def _disk(paths: Iterable[Path]) -> str:
    return size_text(sum(map(size_of, paths)))


def status_text(plan: Plan) -> str:
    lines = []
    for name, study in plan.studies.items():
        jobs = [plan.jobs[path] for path in (*study.cached, study.tables, study.figures)]
        counts = Counter((job.stage, state_of(plan, job)) for job in jobs)
        files = [path for job in jobs for path in (job.path, resume_path(job.key), *job.outputs)]
        lines.append(f"{name}: {_disk(map(plan.resolve, files))}, with the files that it shares")
        lines.append(f"  {'stage':<18}" + "".join(f"{state:>11}" for state in STATES))
        for stage in dict.fromkeys(job.stage for job in plan.jobs.values()):
            if any(row := [counts[stage, state] for state in STATES]):
                lines.append(f"  {stage:<18}" + "".join(f"{count:>11}" for count in row))
        lines.append("")
    root = Path(plan.results_dir)
    if others := sorted(set(studies_in(root)) - set(plan.studies)):
        lines.append(f"Also here, from other configs: {', '.join(others)}")
    lines.append(f"{root} takes {_disk(root.rglob('*'))} in all.")
    return "\n".join(lines)
