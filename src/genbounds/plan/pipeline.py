"""The plan as the rules see it. All knowledge of Snakemake's own objects is in this file."""

import gc
import inspect
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.logging import logger
from snakemake.settings.enums import RerunTrigger
from snakemake_interface_executor_plugins.settings import DeploymentMethod

from genbounds.config.load import load, read_yaml
from genbounds.device import NO_GPU, visible_gpus
from genbounds.errors import GenboundsError
from genbounds.layout import CACHE, LOGS, cached_path, workflow_root
from genbounds.plan import costs, history
from genbounds.plan.build import build_plan, caption_file
from genbounds.plan.claims import claim
from genbounds.plan.code import digest
from genbounds.plan.jobs import PLAN_VARIABLE, Job, Plan
from genbounds.plan.planner import LONG_STAGES
from genbounds.report.catalogue import FIGURES
from genbounds.store.atomic import write_text


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except GenboundsError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None


def _cluster_has_gpus() -> bool:
    if not shutil.which("sinfo"):
        return False
    listed = subprocess.run(
        ["sinfo", "-h", "-o", "%G"], capture_output=True, text=True, check=False
    )
    return "gpu" in listed.stdout


def _signed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Snakemake inspects the signature several times for each job, which a stored one speeds up."""
    vars(function)["__signature__"] = inspect.signature(function)
    return function


class Pipeline:
    job_pattern = cached_path("{stage}", "{key}")

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self.runner = [sys.executable, str(workflow_root() / "scripts" / "run_job.py")]
        self.environment = str(workflow_root() / "environment.yml")
        gc.set_threshold(200_000)  # collections over a large, long-lived DAG take quadratic time
        if not workflow.is_main_process:
            # A cluster job parses the Snakefile again, perhaps after the config was edited.
            self.plan = Plan.loads(Path(os.environ[PLAN_VARIABLE]).read_text(encoding="utf-8"))
            return
        with _without_traceback():
            if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
                raise GenboundsError(
                    "Jobs run in the environment that Snakemake runs in. Leave out --sdm conda; "
                    "to use conda, create and activate environment.yml first."
                )
            files = [Path(file) for file in workflow.overwrite_configfiles or ()]
            for file in files:
                read_yaml(file)
            self.plan = build_plan(load(config, files))
        self._keep_light_stages_local()
        # Snakemake has no hook between parsing and building the DAG that knows of dry runs.
        self._execute, workflow.execute = workflow.execute, self._execute_with_claim

    # What the rules ask

    def path(self, relative: str) -> str:
        return str(self.plan.resolve(relative))

    def output(self, stage: str) -> str:
        return self.path(cached_path(f"{{stage,{stage}}}", "{key,[0-9a-f]+}"))

    def log(self, stage: str = "{stage}", key: str = "{key}") -> str:
        return self.path(f"{LOGS}/{stage}/{key}.log")

    def by_job(self, function: Callable[[Job], Any]) -> Callable[..., Any]:
        return _signed(lambda wildcards: function(self._job(wildcards)))

    def by_attempt(self, function: Callable[[Job, int], Any]) -> Callable[..., Any]:
        return _signed(lambda wildcards, attempt: function(self._job(wildcards), attempt))

    def _job(self, wildcards: Any) -> Job:
        return self.plan.jobs[cached_path(wildcards.stage, wildcards.key)]

    def inputs_of(self, job: Job) -> list[Any]:
        """Ancient, as a key already changes with its inputs, and time stamps change on a copy."""
        return [ancient(self.path(path)) for path in dict.fromkeys(job.inputs.values())]

    def outputs_of(self, job: Job) -> list[str]:
        return [self.path(path) for path in (*job.outputs, job.path)]

    def targets(self) -> list[str]:
        jobs = [job for job in self.plan.jobs.values() if job.outputs]
        return [path for job in jobs for path in self.outputs_of(job)]

    def readable_jobs(self) -> Iterator[tuple[str, Job]]:
        """The jobs that write tables, figures and pages, each with a name for its rule."""
        for number, (name, study) in enumerate(self.plan.studies.items()):
            suffix = (
                name.replace("-", "_") if re.fullmatch(r"[A-Za-z][A-Za-z\d-]*", name) else number
            )
            yield f"tables_{suffix}", self.plan.jobs[study.tables]
            yield f"figures_{suffix}", self.plan.jobs[study.figures]
        yield "report", self.plan.jobs[self.plan.report]

    def report_entries(self, job: Job) -> Iterator[tuple[str, dict[str, Any] | None]]:
        """Each output, and how ``snakemake --report`` shows it, if at all."""
        for output in self.outputs_of(job):
            file, entry = Path(output), None
            if file.suffix == ".png" and job.stage == "figures":
                caption, labels = caption_file(file.stem), {"figure": FIGURES[file.stem].title}
                entry = {"caption": caption, "subcategory": "Figures", "labels": labels}
            elif file.suffix == ".csv" and job.stage == "tables":
                caption, labels = caption_file("table"), {"table": file.stem}
                entry = {"caption": caption, "subcategory": "Tables", "labels": labels}
            yield output, entry and entry | {"category": job.label}

    def gpus(self, job: Job) -> int:
        """Locally a job finds its own GPU; ``--resources gpu=N`` keeps the others from waiting."""
        available = job.device == "cuda" or self.plan.options.get("auto_gpus", False)
        return int(job.device != "cpu" and available)

    def memory_mb(self, job: Job, attempt: int) -> int:
        return costs.memory_mb(job.cost, bool(self.gpus(job)), attempt)

    def runtime(self, job: Job, attempt: int) -> int:
        return costs.runtime_minutes(job.cost, bool(self.gpus(job)), attempt)

    # Around Snakemake's run

    def _keep_light_stages_local(self) -> None:
        cached = [job for job in self.plan.jobs.values() if not job.outputs]
        heavy = {job.stage for job in cached if job.device != "cpu" or not costs.is_light(job.cost)}
        light = {job.stage for job in cached} - heavy - set(LONG_STAGES)
        self._workflow.localrules(*light, *(name for name, _ in self.readable_jobs()))

    def _execute_with_claim(self, executor_plugin: Any, **arguments: Any) -> Any:
        workflow, plan, kind = self._workflow, self.plan, executor_plugin.common_settings
        # Keys decide what reruns, writes are atomic, and claims replace the lock that a kill
        # would leave behind.
        workflow.dag_settings.rerun_triggers = frozenset([RerunTrigger.MTIME])
        workflow.execution_settings.lock = False
        workflow.execution_settings.ignore_incomplete = True
        if kind.local_exec:
            # Under a limit on submissions, each finished job leaves a timer that wakes the
            # scheduler every second, and a few hundred of them fill a core.
            workflow.scheduling_settings.max_jobs_per_timespan = None
        with _without_traceback():
            self._find_gpus(locally=kind.local_exec, really=not kind.dryrun_exec)
            for reason in history.reasons_for_reruns(plan):
                logger.warning(reason)
            if kind.dryrun_exec:
                self._drop_overwritten_stamps()
                return self._execute(executor_plugin=executor_plugin, **arguments)
            with claim(plan, self._say_waiting):
                self._drop_overwritten_stamps()
                history.record_planned(plan)
                self._freeze()
                outcome = self._execute(executor_plugin=executor_plugin, **arguments)
                history.record_code(plan)
        if plan.finished(plan.jobs[plan.report]):
            print(f"Results: {plan.page()}", file=sys.stderr)
        return outcome

    def _find_gpus(self, locally: bool, really: bool) -> None:
        devices = {job.device for job in self.plan.jobs.values()}
        if locally and really and "cuda" in devices:
            if any(job.device == "cuda" for job in self.plan.pending()) and not visible_gpus():
                raise GenboundsError(NO_GPU)
        elif "auto" in devices and locally:
            self.plan.options["auto_gpus"] = "gpu" in self._workflow.global_resources
        elif "auto" in devices:
            self.plan.options["auto_gpus"] = _cluster_has_gpus()

    def _say_waiting(self) -> None:
        logger.warning(
            f"Another workflow is writing some of the same files in {self.plan.results_dir}. "
            "Waiting for it to end."
        )

    def _drop_overwritten_stamps(self) -> None:
        for _, job in self.readable_jobs():
            if self.plan.overwritten(job):
                self.plan.resolve(job.path).unlink(missing_ok=True)

    def _freeze(self) -> None:
        text = self.plan.dumps()
        path = self.plan.resolve(f"{CACHE}/plans/{digest(text)}.json").absolute()
        if not path.exists():
            write_text(path, text)
        os.environ[PLAN_VARIABLE] = str(path)
        self._workflow.register_envvars(PLAN_VARIABLE)
