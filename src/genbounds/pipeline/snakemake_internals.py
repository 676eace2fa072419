"""Every use of Snakemake that its documentation does not promise, each with its reason.

Check this file and its test first when upgrading Snakemake.
"""

import inspect
import logging
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from snakemake.logging import logger
from snakemake.script import PythonScript
from snakemake.settings.enums import RerunTrigger

LANE = "genbounds_lanes"


class Execution(NamedTuple):
    dry_run: bool
    local: bool


class _QuotedInCommands(str):
    def __format__(self, specification: str) -> str:
        return shlex.quote(str.__str__(self))


def quote_interpreter() -> None:
    """``script:`` puts ``sys.executable`` into a shell command as it is, so an environment in a
    folder with a space in its name could run no job."""
    if shlex.quote(sys.executable) != sys.executable:
        sys.executable = _QuotedInCommands(sys.executable)


@contextmanager
def scripts_run_by(run: Callable[[str], bool], keys: Container[str]) -> Iterator[None]:
    """For these jobs, if they have one thread. ``script:`` has no choice of runner."""
    afresh = PythonScript.execute_script

    def execute(script: Any, file: str, edit: bool = False) -> None:
        is_plain = script.threads == 1 and not script.container_img
        if not (is_plain and script.log and Path(script.log[0]).stem in keys):
            afresh(script, file, edit)
        elif not run(file):
            raise subprocess.CalledProcessError(1, f"python {file}")

    PythonScript.execute_script = execute
    try:
        yield
    finally:
        PythonScript.execute_script = afresh


def to_log(message: str) -> None:
    """Through Snakemake's logger, so that its own log file has the message too."""
    logger.warning(message)


def with_stored_signature(function: Callable[..., Any]) -> Callable[..., Any]:
    """Snakemake inspects a rule's functions several times for each job, which this speeds up."""
    vars(function)["__signature__"] = inspect.signature(function)
    return function


class Workflow:
    """Around the object that a Snakefile knows as ``workflow``."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._interrupted = False

    def is_cluster_job(self) -> bool:
        """Such a job parses the Snakefile again, and must not plan again."""
        return not self._workflow.is_main_process

    def config_files(self) -> list[Path]:
        """``config`` does not tell where it came from, and users' paths are relative to that."""
        return [Path(file) for file in self._workflow.overwrite_configfiles or ()]

    def config_flags(self) -> dict[str, Any]:
        """What ``--config`` gives, which ``config`` has mixed with its reading of the files."""
        return dict(self._workflow.config_settings.config)

    def config_from_command(self) -> dict[str, Any]:
        """Snakemake's own reading of ``--configfile`` and ``--config``."""
        return dict(self._workflow.config_settings.overwrite_config)

    def prefix(self) -> str | None:
        """Of the ``module`` statement that includes this workflow, which no variable tells."""
        found: str | None = self._workflow.modifier.path_modifier.prefix
        return found

    def name_jobs(self, labels: Mapping[str, str]) -> None:
        """By their keys. The directive ``message`` would replace the rest of a job's lines."""

        def with_run(record: logging.LogRecord) -> bool:
            wildcards = getattr(record, "wildcards", None)
            if isinstance(wildcards, dict) and wildcards.get("key") in labels:
                record.wildcards = wildcards | {"run": labels[wildcards["key"]]}
            return True

        logger.addFilter(with_run)

    def was_stopped(self) -> bool:
        scheduler = self._workflow.scheduler
        return self._interrupted or bool(scheduler and scheduler._user_kill)

    def limits(self, resource: str) -> bool:
        """Whether ``--resources`` names it."""
        return resource in self._workflow.global_resources

    def jobs_failed(self) -> bool:
        """``onerror`` cannot tell that from an interruption."""
        scheduler = self._workflow.scheduler
        return bool(scheduler and scheduler.failed and not self.was_stopped())

    def _cached_rules(self) -> Iterator[tuple[str, Any]]:
        """Each with its stage. Under a ``module`` statement, a rule has another name."""
        for rule in self._workflow.rules:
            if "key" in rule.wildcard_names:
                yield Path(rule.output[0]).parent.name, rule

    def run_locally(self, stages: Container[str]) -> None:
        """The directive ``localrules`` takes fixed names only, and these depend on the study."""
        self._workflow.localrules(*(k.name for stage, k in self._cached_rules() if stage in stages))

    def bundle(self, groups: Mapping[str, str], sizes: Mapping[str, int], lanes: int) -> None:
        """Submit the jobs with these keys in groups. Their sizes have only a flag, and a group
        asks for the sum of its members' cores unless some resource makes them take turns."""
        workflow = self._workflow
        for stage, rule in self._cached_rules():
            if stage in sizes and rule.group is None:
                rule.group = lambda wildcards: groups.get(wildcards.key)
                rule.resources[LANE] = 1
        chosen = workflow.group_settings.group_components
        workflow.group_settings.group_components = {**sizes, **chosen}
        workflow.global_resources.setdefault(LANE, lanes)
        workflow.resource_scopes.update({LANE: "local"})
        self.keep_what_finishes()

    def keep_what_finishes(self) -> None:
        """One failure would end a group, and delete the outputs of all its members."""
        self._workflow.execution_settings.keep_going = True
        self._workflow.execution_settings.keep_incomplete = True

    def send_to_partition(self, keys: Container[str], partitions: Sequence[str]) -> None:
        """These jobs go to the first, unless theirs is among them. A default resource cannot see
        a job's other resources, and one in a rule would hide the user's default."""

        def following(usual: Any) -> Callable[..., Any]:
            def partition(
                wildcards: Any, input: Any, attempt: int, threads: int, rulename: str
            ) -> Any:
                known = {
                    "input": input,
                    "attempt": attempt,
                    "threads": threads,
                    "rulename": rulename,
                }
                own = usual.evaluate(wildcards, **known, async_run=self._workflow.async_run).value
                is_fit = wildcards.key not in keys or set(str(own).split(",")) <= set(partitions)
                return own if is_fit else partitions[0]

            return partition

        for _, rule in self._cached_rules():
            if "gpu" in rule.resources:
                rule.resources["slurm_partition"] = following(rule.resources.get("slurm_partition"))

    def hide_config_from_jobs(self) -> None:
        """A queued job would parse these files again, and fail if one was moved or is broken."""
        self._workflow.config_settings.configfiles = ()

    def pass_to_jobs(self, variable: str) -> None:
        """The directive ``envvars`` wants a value at parsing, before the plan is frozen."""
        self._workflow.register_envvars(variable)

    def around_execution(self, around: Callable[[Execution], AbstractContextManager[None]]) -> None:
        """No hook comes between parsing and building the DAG, or knows of dry runs; ``onstart``
        runs when Snakemake has decided already which files are missing."""
        execute = self._workflow.execute

        def wrapped(executor_plugin: Any, **arguments: Any) -> Any:
            kind = executor_plugin.common_settings
            self._let_keys_decide(kind.local_exec)
            self._notice_ctrl_c()
            with around(Execution(kind.dryrun_exec, kind.local_exec)):
                return execute(executor_plugin=executor_plugin, **arguments)

        self._workflow.execute = wrapped

    def before_report(self, check: Callable[[], None]) -> None:
        """``--report`` packs whatever files there are, and no hook comes before it."""
        create = self._workflow.create_report

        def wrapped(*arguments: Any, **named: Any) -> Any:
            check()
            return create(*arguments, **named)

        self._workflow.create_report = wrapped

    def _notice_ctrl_c(self) -> None:
        """The scheduler catches it, and then reports an ordinary failure."""
        usual = signal.getsignal(signal.SIGINT)
        if callable(usual) and threading.current_thread() is threading.main_thread():

            def noticing(number: int, frame: Any) -> None:
                self._interrupted = True
                usual(number, frame)

            signal.signal(signal.SIGINT, noticing)

    def _let_keys_decide(self, local: bool) -> None:
        """These have flags, but plain ``snakemake`` must be right without any."""
        workflow = self._workflow
        # An edited script or rule would rerun a job whose key says that it is up to date.
        workflow.dag_settings.rerun_triggers = frozenset([RerunTrigger.MTIME])
        # Writes are atomic, and claims replace the lock that a kill would leave behind.
        workflow.execution_settings.lock = False
        workflow.execution_settings.ignore_incomplete = True
        # One failed analysis must not cost a study its other tables.
        workflow.execution_settings.keep_going = True
        if local:
            # Under a limit on submissions, each finished job leaves a timer that wakes the
            # scheduler every second, and a few hundred of them fill a core.
            workflow.scheduling_settings.max_jobs_per_timespan = None
