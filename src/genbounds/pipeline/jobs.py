"""Jobs and plans as plain data. A running job reads a frozen plan, never the config."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from genbounds.core.hub import BACKBONES, CONFIG
from genbounds.pipeline.logic import digest
from genbounds.store.layout import LOGS, PAGE, STAMPS


class Cost(NamedTuple):
    """An estimate, from which resources are requested. It never changes a result's address."""

    seconds: float = 1.0
    """The time on one CPU core."""
    memory_mb: float = 500.0
    threads: int = 1
    gpu_seconds: float | None = None
    """It is None if the stage has no GPU path."""


@dataclass(frozen=True)
class Job:
    stage: str
    key: str
    """A hash of the settings, the inputs' keys, the users' files and the code."""
    label: str
    settings: dict[str, Any]
    """The settings in their hashed form."""
    inputs: dict[str, str]
    """The paths of other jobs, by their role in this one."""
    path: str
    """Its cached file or, for a job with readable outputs, a stamp that holds its key."""
    outputs: list[str]
    """The outputs with readable names. All paths are relative to the results folder."""
    files: dict[str, dict[str, str]]
    """For each role, the user's file and then those that it imports, each with its SHA-256."""
    kind: str
    """The name of its data, front end or model."""
    modules: tuple[str, ...]
    """The modules that its script imports by name."""
    code: str
    """The revision of its logic."""
    cost: Cost
    device: str

    def lock_name(self) -> str:
        """Jobs that write the same files share a lock."""
        return f"readable-{digest(self.current_marker())}" if self.outputs else self.key

    def current_marker(self) -> str:
        """The file that says whose outputs now lie under the readable names."""
        return f"{self.path.rpartition('-')[0]}.current"


def stamp_path(folder: str, stage: str, key: str) -> str:
    return Path(folder, STAMPS, f"{stage}-{key}").as_posix()


@dataclass(frozen=True)
class StudyJobs:
    tables: str
    figures: str
    cached: list[str]


@dataclass
class JobOptions:
    """What jobs need of a config, and no key holds."""

    device: str
    checkpoint_seconds: float
    data_dir: str
    mirrors: dict[str, list[str]]
    auto_gpus: bool = False
    """Whether jobs under ``device: auto`` ask the scheduler for a GPU."""
    on_cluster: bool = False


@dataclass
class Plan:
    results_dir: str
    options: JobOptions
    jobs: dict[str, Job] = field(default_factory=dict)
    """The jobs by their paths. Each comes after its inputs."""
    studies: dict[str, StudyJobs] = field(default_factory=dict)
    report: str = ""
    notices: dict[str, dict[str, bool]] = field(default_factory=dict)
    """For each study, what the user is told, and whether that is a warning."""
    watched: list[str] = field(default_factory=list)
    """The missing files, folders and variables of users' code whose change would change a key."""

    def note_backbones(self) -> None:
        """Stored files may refer to these models by the paths that they had before a move."""
        paths = {
            next(iter(job.files["model"])) for job in self.jobs.values() if "model" in job.files
        }
        BACKBONES.update({path.parent: None for path in map(Path, paths) if path.name == CONFIG})

    def resolve(self, path: str) -> Path:
        return Path(self.results_dir, path)

    def page(self) -> Path:
        return self.resolve(PAGE).absolute()

    def log(self, job: Job) -> Path:
        return self.resolve(f"{LOGS}/{job.stage}/{job.key}.log")

    def was_started(self, job: Job) -> bool:
        """Whether the job wrote to its log. Snakemake leaves empty logs for a failed group."""
        return self.log(job).exists() and self.log(job).stat().st_size > 0

    def cause_of_failure(self, job: Job) -> Path:
        """The file in which a job that failed leaves its message, as a JSON string."""
        return self.log(job).with_suffix(".json")

    def asks_for_gpu(self, job: Job) -> bool:
        """Locally a job finds its own GPU; ``--resources gpu=N`` keeps the others from waiting."""
        return job.device == "cuda" or (job.device == "auto" and self.options.auto_gpus)

    def pending(self) -> list[Job]:
        """List the jobs that a run would start."""
        waiting, found = [self.report], {}
        for study in self.studies.values():
            waiting += [study.tables, study.figures, *self.kept(study)]
        while waiting:
            job = self.jobs[waiting.pop()]
            if job.path not in found and not self.finished(job):
                found[job.path] = job
                waiting += job.inputs.values()
        return list(found.values())

    def kept(self, study: StudyJobs) -> list[str]:
        """List the cached files behind a study's tables. A download only serves to make others."""
        return [path for path in study.cached if self.jobs[path].stage != "fetch"]

    def finished(self, job: Job) -> bool:
        whole = all(self.resolve(path).exists() for path in (job.path, *job.outputs))
        return whole and not self.overwritten(job)

    def overwritten(self, job: Job) -> bool:
        """Whether another config's job has since written under the same readable names."""
        if not job.outputs:
            return False
        marker = self.resolve(job.current_marker())
        return not (marker.exists() and marker.read_text() == job.key)

    def dumps(self) -> str:
        return json.dumps(self, default=vars)

    @staticmethod
    def load(path: str) -> "Plan":
        """Read a plan that a workflow froze when it started."""
        return msgspec.convert(json.loads(Path(path).read_text(encoding="utf-8")), Plan)
