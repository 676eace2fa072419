"""The plan as the rules see it: each job's inputs and resources, found by its key."""

import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from snakemake.io import ancient, report

from genbounds.pipeline import costs
from genbounds.pipeline.analyses.registry import FIGURES
from genbounds.pipeline.build import caption_file, report_file
from genbounds.pipeline.cluster import LANE, Placement
from genbounds.pipeline.jobs import Job, Plan


class StudyRules(NamedTuple):
    suffix: str
    """The end of the names of the study's two rules."""
    tables: Job
    figures: Job


def _with_signature(function: Callable[..., Any]) -> Callable[..., Any]:
    """Store the signature for ``inspect``, which Snakemake asks several times for each job."""
    vars(function)["__signature__"] = inspect.signature(function)
    return function


class RulePlan:
    def __init__(self, plan: Plan, placed: Placement) -> None:
        self._plan, self._placed = plan, placed
        self._by_key = {job.key: job for job in plan.jobs.values()}
        self.page = plan.jobs[plan.report]
        self.threads = self._by_job(lambda job: job.cost.threads)
        self.resources: dict[str, Any] = {
            "mem_mb": self._by_attempt(self._memory),
            "runtime": self._by_attempt(self._minutes),
        }
        if placed.bundles:
            self.resources[LANE] = self._by_job(lambda job: int(job.key in placed.bundles))
        self.resources_with_gpu = self.resources | {
            "gpu": self._by_job(lambda job: int(plan.asks_for_gpu(job)))
        }
        if placed.gpu_partition:
            self.resources_with_gpu["slurm_partition"] = self._by_job(self._partition)

    def path(self, relative: str) -> str:
        return str(self._plan.resolve(relative))

    # For the rules that write one file to the cache

    def files(self, *roles: str) -> dict[str, Callable[..., Any]]:
        """Give for each role the job's file in that role, or an empty list if it needs none."""
        return {role: self._input(role) for role in roles}

    def _input(self, role: str) -> Callable[..., Any]:
        return self._by_job(lambda job: self._file(job.inputs[role]) if role in job.inputs else [])

    def is_local(self, stage: str) -> bool:
        """Whether the stage runs on the machine that submits to a cluster."""
        return stage in self._placed.local

    def bundle(self, stage: str) -> Callable[..., Any] | None:
        """Give the group of short jobs in which a job is submitted, if there is one."""
        # Snakemake submits every rule that has a group, even a local one.
        if self.is_local(stage) or not self._placed.bundles:
            return None
        return self._by_job(lambda job: self._placed.bundles.get(job.key))

    def _file(self, path: str) -> Any:
        """Mark an input as ancient: a key covers the inputs, and a copy changes time stamps."""
        return ancient(self.path(path))

    def _by_job(self, function: Callable[[Job], Any]) -> Callable[..., Any]:
        return _with_signature(lambda wildcards: function(self._by_key[wildcards.key]))

    def _by_attempt(self, resource: Callable[[Job, int], int]) -> Callable[..., Any]:
        return _with_signature(
            lambda wildcards, attempt: resource(self._by_key[wildcards.key], attempt)
        )

    def _memory(self, job: Job, attempt: int) -> int:
        return costs.memory_mb(job.cost, self._plan.asks_for_gpu(job), attempt)

    def _minutes(self, job: Job, attempt: int) -> int:
        spare = 1 if job.key in self._placed.bundles else 5  # A bundle asks for the sum.
        wanted = costs.runtime_minutes(job.cost, self._plan.asks_for_gpu(job), attempt, spare)
        return max(1, int(min(wanted, self._placed.minutes.get(job.key, wanted))))

    def _partition(self, job: Job) -> str | None:
        on_gpu = self._plan.asks_for_gpu(job)
        return self._placed.gpu_partition if on_gpu else self._placed.usual_partition

    # For the rules that write tables, figures and pages

    def studies(self) -> Iterator[StudyRules]:
        for number, (name, study) in enumerate(self._plan.studies.items()):
            is_plain = re.fullmatch(r"[A-Za-z][A-Za-z\d-]*", name)
            suffix = name.replace("-", "_") if is_plain else str(number)
            yield StudyRules(suffix, self._plan.jobs[study.tables], self._plan.jobs[study.figures])

    def inputs(self, job: Job, stage: str | None = None) -> list[Any]:
        """List the job's inputs that this stage made or, without a stage, the cached ones."""
        made_by = (self._plan.jobs[path] for path in dict.fromkeys(job.inputs.values()))
        if stage is None:
            return [self._file(source.path) for source in made_by if not source.outputs]
        return [self._file(source.path) for source in made_by if source.stage == stage]

    def outputs(self, job: Job) -> list[Any]:
        """Tables and figures are marked for ``snakemake --report``."""
        return [self._marked(Path(self.path(path)), job) for path in job.outputs]

    def stamp(self, job: Job) -> str:
        """Give the output whose name holds the key."""
        return self.path(job.path)

    def _marked(self, file: Path, job: Job) -> Any:
        if job.stage == "figures" and file.suffix == ".png":
            figure = FIGURES[file.stem]
            caption, group, labels = caption_file(figure), "Figures", {"figure": figure.title}
        elif job.stage == "tables" and file.suffix == ".csv":
            caption, group, labels = report_file("table.rst"), "Tables", {"table": file.stem}
        else:
            return str(file)
        return report(str(file), str(caption), job.label, group, labels)

    # For the workflow as a whole

    def targets(self) -> list[str]:
        jobs = [job for job in self._plan.jobs.values() if job.outputs]
        return [self.path(path) for job in jobs for path in (*job.outputs, job.path)]
