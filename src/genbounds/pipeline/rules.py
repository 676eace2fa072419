"""The plan as the rules see it: each job's inputs and resources, found by its key."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from snakemake.io import ancient, report

from genbounds.pipeline import costs
from genbounds.pipeline.analyses.registry import FIGURES
from genbounds.pipeline.build import caption_file, report_file
from genbounds.pipeline.jobs import Job, Plan
from genbounds.pipeline.snakemake_internals import with_stored_signature


class StudyRules(NamedTuple):
    suffix: str
    """Of the names of its two rules."""
    tables: Job
    figures: Job


class RulePlan:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._by_key = {job.key: job for job in plan.jobs.values()}
        self.page = plan.jobs[plan.report]
        self.threads = self._by_job(lambda job: job.cost.threads)
        self.gpu = self._by_job(lambda job: int(plan.asks_for_gpu(job)))
        self.mem_mb = self._by_attempt(self._memory)
        self.runtime = self._by_attempt(self._minutes)
        self.bundled: Mapping[str, str] = {}

    def path(self, relative: str) -> str:
        return str(self._plan.resolve(relative))

    # For the rules that write one file to the cache

    def input(self, role: str) -> Callable[..., Any]:
        """The file that has this role in a job; an empty list for a job that needs none."""
        return self._by_job(lambda job: self._file(job.inputs[role]) if role in job.inputs else [])

    def _file(self, path: str) -> Any:
        """Ancient, as a key already changes with its inputs, and time stamps change on a copy."""
        return ancient(self.path(path))

    def _by_job(self, function: Callable[[Job], Any]) -> Callable[..., Any]:
        return with_stored_signature(lambda wildcards: function(self._by_key[wildcards.key]))

    def _by_attempt(self, resource: Callable[[Job, int], int]) -> Callable[..., Any]:
        return with_stored_signature(
            lambda wildcards, attempt: resource(self._by_key[wildcards.key], attempt)
        )

    def _memory(self, job: Job, attempt: int) -> int:
        return costs.memory_mb(job.cost, self._plan.asks_for_gpu(job), attempt)

    def _minutes(self, job: Job, attempt: int) -> int:
        spare = 1 if job.key in self.bundled else 5  # a bundle asks for the sum
        return costs.runtime_minutes(job.cost, self._plan.asks_for_gpu(job), attempt, spare)

    # For the rules that write tables, figures and pages

    def studies(self) -> Iterator[StudyRules]:
        for number, (name, study) in enumerate(self._plan.studies.items()):
            is_plain = re.fullmatch(r"[A-Za-z][A-Za-z\d-]*", name)
            suffix = name.replace("-", "_") if is_plain else str(number)
            yield StudyRules(suffix, self._plan.jobs[study.tables], self._plan.jobs[study.figures])

    def inputs(self, job: Job, stage: str | None = None) -> list[Any]:
        """Those that this stage made or, without one, those from the cache."""
        made_by = (self._plan.jobs[path] for path in dict.fromkeys(job.inputs.values()))
        if stage is None:
            return [self._file(source.path) for source in made_by if not source.outputs]
        return [self._file(source.path) for source in made_by if source.stage == stage]

    def outputs(self, job: Job) -> list[Any]:
        """Tables and figures are marked for ``snakemake --report``."""
        return [self._marked(Path(self.path(path)), job) for path in job.outputs]

    def stamp(self, job: Job) -> str:
        """The output whose name holds the key."""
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
