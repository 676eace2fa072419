"""What the Snakefile calls: check the config, plan its jobs, and guard Snakemake's run."""

import gc
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from snakemake.utils import update_config

from genbounds.core.atomic import write_text
from genbounds.core.devices import NO_GPU, visible_gpus
from genbounds.core.errors import GenboundsError
from genbounds.pipeline import cluster, history, outdated
from genbounds.pipeline.answers import show_answers
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.claims import claim
from genbounds.pipeline.config.changes import Changes
from genbounds.pipeline.config.load import Loaded, load
from genbounds.pipeline.config.reading import read_config
from genbounds.pipeline.jobs import PLAN_VARIABLE, Plan, frozen_plan
from genbounds.pipeline.logic import digest
from genbounds.pipeline.rules import RulePlan
from genbounds.pipeline.snakemake_internals import (
    Execution,
    Workflow,
    quote_interpreter,
    scripts_run_by,
    to_log,
)
from genbounds.pipeline.terminal import Display, say
from genbounds.pipeline.warm import modules_for, warm_process
from genbounds.store.layout import (
    CACHE,
    CHANGES_VARIABLE,
    CONFIG_VARIABLE,
    DISPLAY_VARIABLE,
    workflow_root,
)

FROZEN = "GENBOUNDS_FROZEN"
WORTH_WARMING = 3  # jobs
# Otherwise glibc hands each step's arrays back, and the next step faults them in page by page.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
STOPPED = "Stopped. What finished is kept, and the same command will resume from here."


def plan_workflow(snakemake_workflow: Any, config: Mapping[str, Any]) -> RulePlan:
    workflow = Workflow(snakemake_workflow)
    quote_interpreter()
    gc.set_threshold(200_000)  # collections over a large, long-lived DAG take quadratic time
    if workflow.is_cluster_job() or FROZEN in os.environ:
        workflow.around_execution(lambda _: _keeping_what_finishes(workflow))
        return RulePlan(frozen_plan())
    with _without_traceback():
        plan = build_plan(loaded := _load_config(workflow, config))
    rules = RulePlan(plan)
    workflow.around_execution(partial(_executing, plan, rules, loaded, workflow))
    workflow.name_jobs({job.key: job.label for job in plan.jobs.values()})
    workflow.before_report(partial(_check_up_to_date, plan))
    return rules


@contextmanager
def _keeping_what_finishes(workflow: Workflow) -> Iterator[None]:
    workflow.keep_what_finishes()  # while it parses, Snakemake has no such settings yet
    yield


def _load_config(workflow: Workflow, given: Mapping[str, Any]) -> Loaded:
    """From the files again, as Snakemake's reader lets a repeated key pass and misreads 064."""
    if workflow.prefix():
        raise GenboundsError(
            "As a module, genbounds takes no `prefix:`, since its jobs find their files by the "
            "plan. Remove it, and set results_dir in the module's config."
        )
    if given != workflow.config_from_command():  # a Snakefile made it, as for a module
        return load(given, workflow.config_files())
    named, changes = os.environ.get(CONFIG_VARIABLE), os.environ.get(CHANGES_VARIABLE)
    files = [*([Path(named)] if named else []), *workflow.config_files()]
    config: dict[str, Any] = {}
    for part in (*map(read_config, files), workflow.config_flags()):
        update_config(config, part)
    workflow.hide_config_from_jobs()
    return load(config, files, Changes(**json.loads(changes)) if changes else None)


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except GenboundsError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None


@contextmanager
def _executing(
    plan: Plan, rules: RulePlan, config: Loaded, workflow: Workflow, execution: Execution
) -> Iterator[None]:
    with _without_traceback():
        if execution.local:
            _find_gpus(plan, workflow, execution)
        if DISPLAY_VARIABLE in os.environ:
            source = os.environ.get(CONFIG_VARIABLE, "the default config")
            say(f"Read {source}: {', '.join(plan.studies)}.")
        _tell(plan)
        for reason in history.reasons_for_reruns(plan):
            warn(reason)
        if outdated.made_from_lost_files(plan):
            warn("Some cached files are missing. What was made from them is made again too.")
        if execution.dry_run:
            _drop_overwritten_stamps(plan)
            yield
            return
        rival = f"Another workflow is writing some of the same files in {plan.results_dir}."
        with claim(plan, lambda: warn(f"{rival} Waiting for it to end.")):
            for job in reversed(outdated.made_from_lost_files(plan)):
                plan.resolve(job.path).unlink(missing_ok=True)
            for file in reversed(list(outdated.orphaned_estimates(plan))):
                file.unlink(missing_ok=True)
            outdated.mark(plan)
            _drop_overwritten_stamps(plan)
            history.record_planned(plan)
            if not execution.local:
                _place_on_cluster(plan, rules, workflow, config.options.gpu_partition)
            _freeze(plan)
            # Apart, as Snakemake would make anew all that follows from a file that it makes.
            if lost := outdated.to_restore(plan):
                _run_frozen(*(str(plan.resolve(job.path)) for job in lost))
            workflow.pass_to_jobs(PLAN_VARIABLE)
            os.environ.update(KEEP_FREED_MEMORY | os.environ)
            display = Display(plan) if DISPLAY_VARIABLE in os.environ else None
            try:
                with _started_warm(plan), display.showing() if display else nullcontext():
                    yield
            except (Exception, KeyboardInterrupt) as error:
                if isinstance(error, KeyboardInterrupt) or workflow.was_stopped():
                    warn(STOPPED)
                    raise
                if workflow.jobs_failed():
                    _report_what_finished(plan, config)
                if display:
                    display.explain_failure(error)
                raise
            history.record_logic(plan)
    if plan.finished(plan.jobs[plan.report]) and display:
        show_answers(plan)
    elif plan.finished(plan.jobs[plan.report]):
        print(f"Results: {plan.page()}", file=sys.stderr)


@contextmanager
def _started_warm(plan: Plan) -> Iterator[None]:
    """CUDA does not survive a fork, so a job that may take a GPU starts afresh."""
    jobs = [job for job in plan.pending() if job.device == "cpu"]
    if len(jobs) < WORTH_WARMING:
        yield
        return
    with (
        warm_process(modules_for(jobs)) as warm,
        scripts_run_by(warm.run, {job.key for job in jobs}),
    ):
        yield


def warn(message: str) -> None:
    to_log(message)
    if DISPLAY_VARIABLE in os.environ:
        say(message, "yellow")


def _check_up_to_date(plan: Plan) -> None:
    with _without_traceback():
        if pending := plan.pending():
            raise GenboundsError(
                f"The results are not those of this config: {len(pending)} jobs are still to run. "
                "Run it without --report first, or add --report-after-run."
            )


def _tell(plan: Plan) -> None:
    told = {
        text: is_warning for study in plan.notices.values() for text, is_warning in study.items()
    }
    for text, is_warning in told.items():
        print(f"Warning: {text}" if is_warning else text, file=sys.stderr)


def _report_what_finished(plan: Plan, config: Loaded) -> None:
    """Makes the tables and the page without the failed analyses."""
    rest = build_plan(config, finished_only=True)
    if not rest.studies or rest.report == plan.report:
        return
    _drop_overwritten_stamps(rest)
    _freeze(rest)
    if _run_frozen():
        warn(f"Some jobs failed. The results of the others: {rest.page()}")


def _run_frozen(*targets: str) -> bool:
    """A second, local workflow on the frozen plan. Returns whether it succeeded."""
    command = [sys.executable, "-P", "-m", "snakemake", *targets]
    command += ["--snakefile", str(workflow_root() / "Snakefile"), "--cores", "1"]
    command += ["--profile", "none", "--rerun-triggers", "mtime"]
    command += ["--nolock", "--ignore-incomplete", "--keep-going"]
    done = subprocess.run(command, env=os.environ | {FROZEN: "1"}, capture_output=True)
    return not done.returncode


def _find_gpus(plan: Plan, workflow: Workflow, execution: Execution) -> None:
    plan.options.auto_gpus = workflow.limits("gpu")
    insists = plan.options.device == "cuda" and not execution.dry_run
    if insists and any(job.device == "cuda" for job in plan.pending()) and not visible_gpus():
        raise GenboundsError(NO_GPU)


def _place_on_cluster(plan: Plan, rules: RulePlan, workflow: Workflow, named: str | None) -> None:
    pending = plan.pending()
    if any(job.device != "cpu" for job in pending):
        partitions = [named] if named else cluster.gpu_partitions()
        plan.options.auto_gpus = bool(partitions)
    on_gpu = {job.key for job in pending if plan.asks_for_gpu(job)}
    if on_gpu and partitions:
        workflow.send_to_partition(on_gpu, partitions)
    placed = cluster.placement(pending, on_gpu)
    rules.bundled = placed.bundled
    workflow.run_locally(placed.local)
    workflow.bundle(placed.bundled, placed.bundle_sizes, cluster.LANES)


def _drop_overwritten_stamps(plan: Plan) -> None:
    for job in plan.jobs.values():
        if job.outputs and plan.overwritten(job):
            plan.resolve(job.path).unlink(missing_ok=True)


def _freeze(plan: Plan) -> None:
    text = plan.dumps()
    path = plan.resolve(f"{CACHE}/plans/{digest(text)}.json").absolute()
    if not path.exists():
        write_text(path, text)
    os.environ[PLAN_VARIABLE] = str(path)
