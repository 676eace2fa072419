"""The two uses of Snakemake that its documentation does not cover. Neither replaces a method, and
both stop the run with a message if Snakemake no longer has what they use."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from genbounds.core.errors import GenboundsError


class Invocation(NamedTuple):
    """What Snakemake's command line and profiles say."""

    is_spawned: bool
    """Whether another Snakemake started this one to run a job, as on a cluster."""
    dry_run: bool
    on_cluster: bool
    config_files: list[Path]
    config_flags: dict[str, Any]
    """The settings of ``--config``."""
    config: dict[str, Any]
    """Snakemake's own reading of those files and settings."""
    limited: set[str]
    """The names under ``--resources``."""
    partition: str | None
    """The ``slurm_partition`` under ``--default-resources``."""
    account: str | None
    by_rule: dict[str, dict[str, str]]
    """The resources under ``--set-resources``."""


@contextmanager
def _failing_loudly() -> Iterator[None]:
    try:
        yield
    except (AttributeError, TypeError) as error:
        raise GenboundsError(
            f"genbounds does not work with this version of Snakemake ({error}). "
            "Install genbounds again, which brings a version that fits."
        ) from error


def _written(resource: Any) -> str:
    return "" if resource is None else str(getattr(resource, "raw", resource)).strip("'\"")


def invocation(workflow: Any) -> Invocation:
    """Read the settings that Snakemake was started with, and change none.

    A Snakefile has no documented way to learn them. But users' paths are relative to their config
    file, a dry run must delete nothing, and a rule that names a partition hides the default one.
    """
    with _failing_loudly():
        config, resources = workflow.config_settings, workflow.resource_settings
        defaults = resources.default_resources or {}
        return Invocation(
            is_spawned=not workflow.is_main_process,
            dry_run=workflow.output_settings.dryrun,
            on_cluster=resources.nodes is not None,
            config_files=list(config.configfiles),
            config_flags=dict(config.config),
            config=dict(config.overwrite_config),
            limited=set(resources.resources.keys()),
            partition=_written(defaults.get("slurm_partition")) or None,
            account=_written(defaults.get("slurm_account")) or None,
            by_rule={
                rule: {name: _written(value) for name, value in own.items()}
                for rule, own in resources.overwrite_resources.items()
            },
        )


def lift_rate_limit(workflow: Any) -> None:
    """Let a local run start jobs at any rate. No flag turns ``--max-jobs-per-timespan`` off.

    Under that limit each finished job leaves a timer that wakes the scheduler every second, and a
    few hundred such timers fill a core.
    """
    with _failing_loudly():
        if workflow.scheduler.job_rate_limiter is not None:
            workflow.scheduler.job_rate_limiter = None
