"""What surrounds a stage's script: the frozen plan, the log, the lock, the device and the saved
state. A job reads its settings from the plan and never from the config, which may have changed."""

import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from genbounds.core.devices import use_device
from genbounds.core.errors import GenboundsError
from genbounds.core.locks import lock
from genbounds.core.runtime import Runtime
from genbounds.core.user_imports import files_used, unwatched
from genbounds.core.usercode import check_still_in, exit_fault
from genbounds.pipeline.files import fingerprint
from genbounds.pipeline.jobs import Job, Plan, frozen_plan
from genbounds.pipeline.logic import revision
from genbounds.store.layout import DISPLAY_VARIABLE, lock_path, resume_path
from genbounds.store.origin import Origin, peak_memory_mb, versions
from genbounds.store.resume import ResumeFile

log = logging.getLogger("genbounds")

Settings = TypeVar("Settings")
Part = TypeVar("Part")


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class RunningJob(Generic[Settings]):
    plan: Plan
    planned: Job
    settings: Settings
    runtime: Runtime
    folder: Path = field(default_factory=Path.cwd)
    started: float = field(default_factory=time.monotonic)

    @property
    def device(self) -> str:
        return self.runtime.device

    def file(self, role: str) -> Path:
        return self.plan.resolve(self.planned.inputs[role])

    def part(self, role: str, kinds: Mapping[str, type[Part]]) -> Part:
        """The job's data, front end or model, as the class that its name has in ``kinds``."""
        return self.part_as(role, kinds[self.planned.settings[role]["name"]])

    def part_as(self, role: str, kind: type[Part]) -> Part:
        settings = self.planned.settings[role]
        for name, of in (("path", role), ("test_path", f"test {role}")):
            if of in self.planned.files:
                settings = settings | {name: next(iter(self.planned.files[of]))}
        return msgspec.convert(settings, kind)

    def settings_as(self, kind: type[Part]) -> Part:
        """For a stage whose jobs do not all have the same kind of settings."""
        return msgspec.convert(self.planned.settings, kind)

    def has(self, role: str) -> bool:
        return role in self.planned.settings

    def warn(self, texts: Iterable[str]) -> None:
        for text in texts:
            log.warning(f"Warning, {self.planned.label}: {text}")

    def origin(self) -> Origin:
        """For a result that is about to be saved under the job's key, which must still be true."""
        check_still_in(self.folder, "Your code")
        check_unchanged(self.planned)
        _check_declared(self.planned, self.plan.watched)
        return Origin(
            stage=self.planned.stage,
            settings=self.planned.settings,
            inputs=self.planned.inputs,
            code=self.planned.code,
            device=self.device,
            seconds=round(time.monotonic() - self.started, 2),
            peak_memory_mb=round(peak_memory_mb()),
            versions=versions(),
        )


def check_unchanged(job: Job) -> None:
    """The key was computed when the workflow started; an edit since would falsify it."""
    remedy = "since the workflow started. Run it again."
    if revision(job.stage, job.kind, job.modules) != job.code:
        raise GenboundsError(f"The code of the stage {job.stage} has changed {remedy}")
    for contents in job.files.values():
        for path, expected in contents.items():
            if fingerprint(path) != expected:
                raise GenboundsError(f"{path} has changed {remedy}")


def _check_declared(job: Job, watched: Iterable[str]) -> None:
    """What the trial did not see being read is in no key."""
    known = {Path(path).resolve() for contents in job.files.values() for path in contents}
    unknown = [path for path in files_used() if Path(path).resolve() not in known]
    here = f"{Path.cwd()}{os.sep}"
    if unknown := [name.removeprefix(here) for name in unknown + unwatched(watched)]:
        raise GenboundsError(
            f"Your code used {unknown[0]}, and a change to that would go unnoticed. Declare it at "
            f"the top of your Python file: DEPENDS_ON = {unknown!r}"
        )


@contextmanager
def running(snakemake: Any, settings: type[Settings]) -> Iterator[RunningJob[Settings]]:
    """``snakemake`` is the object that a script is given. The job's key names its log."""
    plan, log_file = frozen_plan(), Path(snakemake.log[0])
    job = next(job for job in plan.jobs.values() if job.key == log_file.stem)
    # Snakemake adds the scripts' folder, where train.py would hide a user's own train.py.
    sys.path[:] = [folder for folder in sys.path if not _is_copy_of(folder, snakemake.scriptdir)]
    lock_file = plan.resolve(lock_path(job.lock_name()))
    with (
        _logging_to(log_file, job),
        lock(lock_file, lambda: log.info(f"{job.label}: waiting for the same job elsewhere")),
    ):
        # Snakemake deletes outputs first, so these come from a job that outlived its workflow.
        if plan.finished(job):
            sys.exit(0)
        check_unchanged(job)
        resume = ResumeFile(plan.resolve(resume_path(job.key)), plan.options.checkpoint_seconds)
        if plan.options.device == "auto" and job.device == "cpu" and job.cost.gpu_seconds:
            log.debug("device auto: using the CPU, as this job would not gain from a GPU")
        with use_device(job.device) as device:
            runtime = Runtime(device, resume, job.label)
            try:
                yield RunningJob(plan, job, msgspec.convert(job.settings, settings), runtime)
            except SystemExit as error:
                raise GenboundsError(f"Your code stopped the job: {exit_fault(error)}") from error
        if not job.outputs:
            resume.discard()
            lock_file.unlink(missing_ok=True)


def _is_copy_of(folder: str, scripts: str) -> bool:
    """Snakemake's cache of sources repeats a folder's whole path."""
    return folder.endswith((scripts, str(Path(scripts).resolve())))


@contextmanager
def _logging_to(log_file: Path, job: Job) -> Iterator[None]:
    """A failure ends the process, with one line if it is the user's to mend."""
    log_file.parent.mkdir(parents=True, exist_ok=True)
    terminal, file = logging.StreamHandler(), logging.FileHandler(log_file, encoding="utf-8")
    # Under a display of progress, the workflow reads the log and speaks for the job.
    terminal.setLevel(logging.CRITICAL if DISPLAY_VARIABLE in os.environ else logging.INFO)
    log.setLevel(logging.DEBUG)
    log.addHandler(terminal)
    log.addHandler(file)
    logging.raiseExceptions = False  # on a full disk, the failed write has the useful message
    log.debug(f"{job.stage}: {job.label}")
    try:
        yield
    except GenboundsError as error:
        log.error(f"Error: {job.label}: {error}")
        sys.exit(1)
    except Exception:
        log.exception(f"Error: {job.label}: the stage {job.stage} failed")
        sys.exit(1)
