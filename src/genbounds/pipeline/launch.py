"""What the Snakefile calls: check the config, plan its jobs, and prepare the results folder."""

import atexit
import gc
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake.utils import update_config

from genbounds.core.atomic import write_text
from genbounds.core.devices import NO_GPU, visible_gpus
from genbounds.core.errors import GenboundsError
from genbounds.pipeline import cluster, history, outdated, slurm
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.claims import claim
from genbounds.pipeline.config.changes import Changes
from genbounds.pipeline.config.load import Loaded, load
from genbounds.pipeline.config.reading import read_config
from genbounds.pipeline.jobs import Job, Plan
from genbounds.pipeline.logic import accepted_stages, digest
from genbounds.pipeline.rules import RulePlan
from genbounds.pipeline.snakemake_internals import Invocation, invocation, lift_rate_limit
from genbounds.pipeline.terminal import Display, say, show_answers
from genbounds.pipeline.warm import WARM_VARIABLE, modules_for, warm_process
from genbounds.store.layout import (
    CACHE,
    CHANGES_VARIABLE,
    CONFIG_VARIABLE,
    DISPLAY_VARIABLE,
    workflow_root,
)

RUN = 'exec "$GENBOUNDS_PYTHON" -IS "$GENBOUNDS_ROOT/workflow/start_job.py"'
"""The start of each rule's command. It holds no path, as a changed command can rerun a job."""
PLAN_VARIABLE = "GENBOUNDS_PLAN"
FROZEN_VARIABLE = "GENBOUNDS_FROZEN"
LOOKING_FLAG = re.compile(
    r"-[lDS]|--(report|lint|list.*|.*summary|.*dag|rulegraph|filegraph|unlock|cleanup-metadata)"
)
"""With these flags Snakemake runs no job."""
RERUN_FLAG = re.compile(r"-[a-zA-Z]*[FfR]|--(force|forceall|forcerun|rerun-triggers)")
"""With these flags the user decides what reruns."""
OWN_PROFILE = Path("profiles", "default")
WORTH_WARMING = 3  # Fewer jobs than this start afresh.
STOPPED = "Stopped. What finished is kept, and the same command will resume from here."

_until_exit = ExitStack()
"""Holds the claim, the warm process and the display. Snakemake calls no hook of a module, and none
when it has nothing to do, so they end with the process."""
atexit.register(_until_exit.close)


class Launch:
    """One start of Snakemake, from parsing the Snakefile to the last words on the terminal."""

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        _until_exit.close()  # Each `use rule` of a module parses the Snakefile again.
        gc.set_threshold(200_000)  # Collections over a large, long-lived DAG take quadratic time.
        os.environ.pop(WARM_VARIABLE, None)  # A cluster job inherits that of its submitter.
        os.environ.update(GENBOUNDS_PYTHON=sys.executable, GENBOUNDS_ROOT=str(workflow_root()))
        os.environ.setdefault(PLAN_VARIABLE, "")
        self._workflow, self._placed = workflow, cluster.Placement()
        self._pending: list[Job] = []
        self._watcher = slurm.Watcher(_warn)
        self._ran = self._failed = self._interrupted = False
        with _without_traceback():
            self._asked = invocation(workflow)
            self._is_module = config != self._asked.config
            # A job that waited in a queue must not see a config that was edited meanwhile.
            if self._asked.is_spawned or FROZEN_VARIABLE in os.environ:
                self._plan = Plan.load(os.environ[PLAN_VARIABLE])
            else:
                self._config = _load_config(self._asked, config)
                self._plan = build_plan(self._config)
                self._prepare()
        self.rules = RulePlan(self._plan, self._placed)

    def _prepare(self) -> None:
        """Prepare now, because `onstart` comes when Snakemake has decided what is missing."""
        plan, flags = self._plan, _flags()
        if any(map(LOOKING_FLAG.fullmatch, flags)) and "--report-after-run" not in flags:
            if "--report" in flags and (pending := plan.pending()):
                raise GenboundsError(
                    f"The results are not those of this config: {len(pending)} jobs are still to "
                    "run. Run it without --report first, or add --report-after-run."
                )
            return
        _tell(plan)
        if self._asked.dry_run:
            outdated.drop_overwritten_stamps(plan)
            self._place()
            return
        needs_gpu = not self._asked.on_cluster and plan.options.device == "cuda"
        if needs_gpu and any(k.device == "cuda" for k in plan.pending()) and not visible_gpus():
            raise GenboundsError(NO_GPU)
        rival = f"Another workflow is writing some of the same files in {plan.results_dir}."
        _until_exit.enter_context(claim(plan, lambda: _warn(f"{rival} Waiting for it to end.")))
        outdated.clear(plan)
        history.record_plan(plan)
        self._place()
        _freeze(plan)
        # These are made apart, because Snakemake would remake all that follows from them.
        if lost := outdated.to_restore(plan):
            _run_frozen(*(str(plan.resolve(job.path)) for job in lost))
        self._begin()

    def _place(self) -> None:
        asked = self._asked
        if asked.on_cluster:
            named, has_lanes = self._config.options.gpu_partition, cluster.LANE in asked.limited
            by_rule = (own.get("slurm_partition") for own in asked.by_rule.values())
            if self._plan.pending():
                slurm.check_accepted([asked.partition, named, *by_rule], asked.account)
            requests = cluster.Requests(asked.partition, asked.by_rule, has_lanes)
            self._placed = cluster.placement(self._plan, named, requests)
        else:
            self._plan.options.auto_gpus = "gpu" in asked.limited

    def _begin(self) -> None:
        self._pending, self._started = self._plan.pending(), time.time()
        # CUDA does not survive a fork, so a job that may take a GPU starts afresh.
        if len(on_cpu := [job for job in self._pending if job.device == "cpu"]) >= WORTH_WARMING:
            # Two processes load torch and the plotting libraries side by side.
            for is_readable in (False, True):
                if jobs := [job for job in on_cpu if bool(job.outputs) == is_readable]:
                    _until_exit.enter_context(
                        warm_process(modules_for(jobs), [k.key for k in jobs])
                    )
        _until_exit.callback(self._last_words)
        if self._asked.on_cluster:
            _until_exit.enter_context(self._watcher.watching(logger))
        self._display = Display(self._plan) if DISPLAY_VARIABLE in os.environ else None
        if self._display:
            _until_exit.enter_context(self._display.showing())

    def key_pattern(self) -> str:
        """Match the keys that a rule may make.

        Without our profile, as in a module, Snakemake would delete and remake a file whose rule
        an upgrade has edited. So finished costly files then match no rule, and are mere inputs.
        """
        plan, flags = self._plan, _flags()
        has_own = OWN_PROFILE.exists() and Path.cwd() != workflow_root()
        may_lack_profile = self._is_module or has_own or "--workflow-profile" in flags
        is_at_risk = may_lack_profile and not any(map(RERUN_FLAG.fullmatch, flags))
        stages = accepted_stages() if is_at_risk and not self._asked.is_spawned else {}
        costly = (job for job in plan.jobs.values() if job.stage in stages)
        kept = "|".join(job.key for job in costly if plan.finished(job))
        return f"(?!{kept})[0-9a-f]+" if kept else "[0-9a-f]+"

    def refuse_prefix(self, stamp: str) -> None:
        """Stop if Snakemake has another path for the page's stamp than the plan has."""
        with _without_traceback():
            if stamp != self.rules.stamp(self.rules.page):
                raise GenboundsError(
                    "As a module, genbounds takes no `prefix:`, since its jobs find their files by "
                    "the plan. Remove it, and set results_dir in the module's config."
                )

    def on_start(self) -> None:
        self._ran = True
        if not self._asked.on_cluster:
            with _without_traceback():
                lift_rate_limit(self._workflow)
        # Snakemake catches Ctrl-C, and then reports an ordinary failure.
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            with suppress(ValueError):  # Only the main thread may handle signals.
                signal.signal(signal.SIGINT, self._on_interrupt)

    def _on_interrupt(self, number: int, frame: Any) -> None:
        self._interrupted = True
        raise KeyboardInterrupt

    def on_error(self) -> None:
        """Make the tables and the page without the analyses that failed."""
        self._failed = True
        if self._interrupted or not self._failures():
            return
        rest = build_plan(self._config, finished_only=True)
        if rest.studies and rest.report != self._plan.report:
            outdated.drop_overwritten_stamps(rest)
            _freeze(rest)
            if _run_frozen():
                _warn(f"Some jobs failed. The results of the others: {rest.page()}")

    def _failures(self) -> list[Job]:
        """List the jobs that Snakemake took up in this run and that did not finish."""
        logs = ((job, self._plan.log(job)) for job in self._pending if not self._plan.finished(job))
        return [
            job for job, log in logs if log.exists() and log.stat().st_mtime >= self._started - 1
        ]

    def _last_words(self) -> None:
        plan, display, failures = self._plan, self._display, self._failures()
        # Snakemake calls no hook if it refuses a target or a flag.
        failed = self._failed or (display and display.errors and not self._ran)
        is_whole = plan.finished(plan.jobs[plan.report]) and not failed
        if self._asked.on_cluster and not is_whole and not self._interrupted:
            self._watcher.poll()
        if is_whole and display:
            show_answers(plan)
        elif is_whole:
            print(f"Results: {plan.page()}", file=sys.stderr)
        elif display and (failures or display.errors) and not self._interrupted:
            display.explain(failures, by_slurm=bool(self._watcher.reasons))
        elif self._interrupted or (self._failed and not failures):
            _warn(STOPPED)
        for reason in [] if is_whole else [*self._watcher.reasons.values()][-2:]:
            say(reason, "red")


def _flags() -> set[str]:
    return {argument.partition("=")[0] for argument in sys.argv}


def _load_config(asked: Invocation, given: Mapping[str, Any]) -> Loaded:
    """Read the files again, because Snakemake lets a repeated key pass and misreads 064."""
    if given != asked.config:  # A Snakefile made this config, as it does for a module.
        return load(given, asked.config_files)
    named, changes = os.environ.get(CONFIG_VARIABLE), os.environ.get(CHANGES_VARIABLE)
    files = [*([Path(named)] if named else []), *asked.config_files]
    config: dict[str, Any] = {}
    for part in (*map(read_config, files), asked.config_flags):
        update_config(config, part)
    return load(config, files, Changes(**json.loads(changes)) if changes else None)


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except GenboundsError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None


def _warn(message: str) -> None:
    say(message, "yellow")


def _tell(plan: Plan) -> None:
    """Say what planning found, and why finished work will be done again."""
    if DISPLAY_VARIABLE in os.environ:
        source = os.environ.get(CONFIG_VARIABLE, "the default config")
        say(f"Read {source}: {', '.join(plan.studies)}.")
    notices = {text: warns for study in plan.notices.values() for text, warns in study.items()}
    for text, warns in notices.items():
        print(f"Warning: {text}" if warns else text, file=sys.stderr)
    for reason in history.reasons_for_reruns(plan):
        _warn(reason)
    if outdated.made_from_lost_files(plan):
        _warn("Some cached files are missing. What was made from them is made again too.")


def _run_frozen(*targets: str) -> bool:
    """Run a second, local workflow on the frozen plan, and return whether it succeeded."""
    root = workflow_root()
    command = [sys.executable, "-P", "-m", "snakemake", *targets, "--cores", "1"]
    command += ["--snakefile", str(root / "Snakefile"), "--profile", "none"]
    command += ["--workflow-profile", str(root / "profiles" / "default")]
    done = subprocess.run(command, env=os.environ | {FROZEN_VARIABLE: "1"}, capture_output=True)
    return not done.returncode


def _freeze(plan: Plan) -> None:
    """Write the plan to the file from which the jobs read it."""
    text = plan.dumps()
    path = plan.resolve(f"{CACHE}/plans/{digest(text)}.json").absolute()
    if not path.exists():
        write_text(path, text)
    os.environ[PLAN_VARIABLE] = str(path)
