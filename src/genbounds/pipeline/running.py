"""What surrounds a stage's script: the frozen plan, the log, the lock, the device and the saved
state. A job reads its settings from the plan and never from the config, which may have changed."""

import json
import logging
import os
import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from genbounds.core.atomic import write_text
from genbounds.core.devices import use_device, visible_gpus
from genbounds.core.errors import GenboundsError
from genbounds.core.locks import lock
from genbounds.core.runtime import Runtime
from genbounds.core.user_imports import files_used, unwatched
from genbounds.core.usercode import check_still_in, exit_fault
from genbounds.pipeline.files import fingerprint
from genbounds.pipeline.jobs import Job, Plan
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

    @property
    def output(self) -> Path:
        return self.plan.resolve(self.planned.path)

    def reads(self, role: str) -> bool:
        """Whether this job has an input file in that role."""
        return role in self.planned.inputs

    def file(self, role: str) -> Path:
        return self.plan.resolve(self.planned.inputs[role])

    def file_if_any(self, role: str) -> Path | None:
        return self.file(role) if self.reads(role) else None

    def part(self, role: str, kinds: Mapping[str, type[Part]]) -> Part:
        """Build the job's data, front end or model, as the class that ``kinds`` has for it."""
        return self.part_as(role, kinds[self.planned.settings[role]["name"]])

    def part_as(self, role: str, kind: type[Part]) -> Part:
        settings = self.planned.settings[role]
        for name, of in (("path", role), ("test_path", f"test {role}")):
            if of in self.planned.files:
                settings = settings | {name: next(iter(self.planned.files[of]))}
        return _converted(settings, kind)

    def settings_as(self, kind: type[Part]) -> Part:
        """Read the settings, in a stage whose jobs do not all have the same kind."""
        return _converted(self.planned.settings, kind)

    def has(self, role: str) -> bool:
        """Whether the settings have a part in that role, such as a model."""
        return role in self.planned.settings

    def warn(self, texts: Iterable[str]) -> None:
        for text in texts:
            log.warning(f"Warning, {self.planned.label}: {text}")

    def origin(self) -> Origin:
        """Describe a result that is about to be saved, after checking that its key still holds."""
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


def _converted(settings: dict[str, Any], kind: type[Part]) -> Part:
    """Build a dataclass or a pydantic model from the settings that it has fields for."""
    # No import of pydantic is needed to tell them apart, and most jobs are spared its cost.
    model: Any = kind
    if not hasattr(model, "model_fields"):
        return msgspec.convert(settings, kind)
    own = {name: settings[name] for name in model.model_fields if name in settings}
    built: Part = model.model_validate(own, strict=False)
    return built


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
    """Refuse what a user's code read only now, since planning put it into no key."""
    known = {Path(path).resolve() for contents in job.files.values() for path in contents}
    unknown = [path for path in files_used() if Path(path).resolve() not in known]
    here = f"{Path.cwd()}{os.sep}"
    if unknown := [name.removeprefix(here) for name in unknown + unwatched(watched)]:
        raise GenboundsError(
            f"Your code used {unknown[0]}, and a change to that would go unnoticed. Declare it at "
            f"the top of your Python file: DEPENDS_ON = {unknown!r}"
        )


@contextmanager
def running(settings: type[Settings]) -> Iterator[RunningJob[Settings]]:
    """Run the job that the command line names: ``python scripts/STAGE.py PLAN KEY``."""
    plan, job = _named_job()
    lock_file = plan.resolve(lock_path(job.lock_name()))
    with (
        _logging(plan, job),
        lock(lock_file, lambda: log.info(f"{job.label}: waiting for the same job elsewhere")),
    ):
        # Snakemake deletes outputs first, so these come from a job that outlived its workflow.
        if plan.finished(job):
            sys.exit(0)
        check_unchanged(job)
        plan.note_backbones()
        resume = ResumeFile(plan.resolve(resume_path(job.key)), plan.options.checkpoint_seconds)
        if plan.options.device == "auto" and job.device == "cpu" and job.cost.gpu_seconds:
            log.debug("device auto: using the CPU, as this job would not gain from a GPU")
        with use_device(_device_of(plan, job)) as device:
            runtime = Runtime(device, resume, job.label)
            try:
                yield RunningJob(plan, job, _converted(job.settings, settings), runtime)
            except SystemExit as error:
                raise GenboundsError(f"Your code stopped the job: {exit_fault(error)}") from error
        if not job.outputs:
            resume.discard()
            lock_file.unlink(missing_ok=True)


def _device_of(plan: Plan, job: Job) -> str:
    if job.device == "cpu":
        # Otherwise Adam's step would start CUDA, and take memory on a GPU that others need.
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    elif plan.asks_for_gpu(job) and plan.options.on_cluster:
        # On the CPU it would run into a time limit that was meant for the GPU.
        if not visible_gpus():
            raise GenboundsError(
                "The job was given a GPU, and torch sees none there. Install a CUDA build of torch "
                "that suits that node's driver, or set `device: cpu`."
            )
        return "cuda"
    return job.device


def _named_job() -> tuple[Plan, Job]:
    script = Path(sys.argv[0])
    if len(sys.argv) != 3:
        sys.exit(f"Usage: python {script} PLAN KEY. A job's log starts with its whole command.")
    plan, key = Plan.load(sys.argv[1]), sys.argv[2]
    for job in plan.jobs.values():
        if (job.stage, job.key) == (script.stem, key):
            return plan, job
    sys.exit(f"{sys.argv[1]} has no job of the stage {script.stem} with the key {key}.")


@contextmanager
def _logging(plan: Plan, job: Job) -> Iterator[None]:
    """Log to the job's file. A failure ends the process, and leaves its cause beside the log."""
    log_file, cause_file = plan.log(job), plan.cause_of_failure(job)
    log_file.parent.mkdir(parents=True, exist_ok=True)
    cause_file.unlink(missing_ok=True)
    terminal, file = logging.StreamHandler(), logging.FileHandler(log_file, encoding="utf-8")
    # Under a display of progress, the workflow speaks for the job.
    terminal.setLevel(logging.CRITICAL if DISPLAY_VARIABLE in os.environ else logging.INFO)
    log.setLevel(logging.DEBUG)
    log.addHandler(terminal)
    log.addHandler(file)
    logging.raiseExceptions = False  # On a full disk, the failed write has the useful message.
    log.debug(shlex.join([sys.executable, "-P", *sys.argv]))
    log.info(f"{job.stage}: {job.label}")
    try:
        yield
    except Exception as error:
        if isinstance(error, GenboundsError):
            log.error(f"Error: {job.label}: {error}")
            cause = str(error)
        else:
            log.exception(f"Error: {job.label}: the stage {job.stage} failed")
            cause = f"{type(error).__name__}: {error} The log has the traceback."
        with suppress(GenboundsError):
            write_text(cause_file, json.dumps(cause))
        sys.exit(1)
