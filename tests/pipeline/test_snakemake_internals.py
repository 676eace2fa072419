"""How the workflow meets Snakemake: its two undocumented uses, its profiles, and a host."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from snakemake.cli import parse_args
from support import ROOT, kill_group, tiny, wait_until

from genbounds.cli import DEFAULT_FLAGS
from genbounds.core.errors import GenboundsError
from genbounds.pipeline import cluster
from genbounds.pipeline.snakemake_internals import invocation, lift_rate_limit

SNAKEMAKE = [sys.executable, "-m", "snakemake"]
SLURM = str(ROOT / "workflow" / "profiles" / "slurm")
SNAKEFILE = """
import json, threading
from pathlib import Path
from genbounds.pipeline.snakemake_internals import invocation, lift_rate_limit

Path("seen.json").write_text(json.dumps(invocation(workflow)._asdict(), default=repr))

onstart:
    if config.get("lift"):
        lift_rate_limit(workflow)

onsuccess:
    print("timers:", any(isinstance(k, threading.Timer) for k in threading.enumerate()))

rule all:
    output: touch("done")
"""
HOST = """
rule own:
    output: "own"
    shell: "env > started; sleep 600"

module genbounds:
    snakefile: {snakefile!r}
    config: {config!r}
    {prefix}

use rule * from genbounds as gb_*
"""


def seen_with(project, flags):
    (project.folder / "Snakefile").write_text(SNAKEFILE)
    project.call([*SNAKEMAKE, *flags.split()])
    return json.loads((project.folder / "seen.json").read_text())


def test_the_command_line_of_a_dry_run_for_a_cluster_is_known(project):
    project.configure(a=1)
    flags = f"-n --profile {SLURM} --configfile config.yaml --config bb=2"
    seen = seen_with(project, f"{flags} --default-resources slurm_partition=main")
    assert cluster.LANE in seen.pop("limited")
    assert seen == {
        "is_spawned": False,
        "dry_run": True,
        "on_cluster": True,
        "config_files": [repr(project.folder.resolve() / "config.yaml")],
        "config_flags": {"bb": 2},
        "config": {"a": 1, "bb": 2},
        "partition": "main",
        "account": "None",
        "by_rule": {},
    }


@pytest.mark.parametrize("lift", [0, 1])
def test_a_local_run_leaves_timers_unless_the_rate_limit_is_lifted(project, lift):
    seen = seen_with(project, f"--jobs 2 --config lift={lift}")
    assert (seen["dry_run"], seen["on_cluster"], seen["partition"]) == (False, False, None)
    assert f"timers: {not lift}" in project.output


@pytest.mark.parametrize("use", [invocation, lift_rate_limit])
def test_another_snakemake_is_refused_with_a_message(use):
    with pytest.raises(GenboundsError, match="does not work with this version of Snakemake"):
        use(SimpleNamespace(scheduler=SimpleNamespace()))


def test_the_commands_flags_are_the_default_profile():
    start = ["--snakefile", str(ROOT / "Snakefile")]
    flagged = parse_args([*start, "--workflow-profile", "none", *DEFAULT_FLAGS])[1]
    profiled = parse_args(start)[1]
    differing = {name for name, value in vars(flagged).items() if value != getattr(profiled, name)}
    assert profiled.nolock
    assert differing == {"workflow_profile", "max_jobs_per_timespan"}  # The second has no equality.


def test_the_slurm_profile_declares_the_bundles_that_are_planned():
    flags = parse_args(["--profile", SLURM])[1]
    assert flags.resources[cluster.LANE] == cluster.LANES
    bundles = (f"bundle{number}" for number in range(cluster.BUNDLES))
    assert flags.group_components == dict.fromkeys(bundles, cluster.MAX_BUNDLE)


def test_a_job_runs_from_a_path_with_a_space_and_alone_and_not_for_an_edited_rule(project):
    project.own_rules()
    project.configure(studies={"s": tiny()})
    (project.folder / "my env").symlink_to(sys.prefix)
    python = project.folder / "my env" / Path(sys.executable).relative_to(sys.prefix)
    project.call([python, *project.command("--until", "sample")[1:]])
    (log,) = project.results.glob("logs/sample/*.log")
    command = log.read_text().splitlines()[0]
    assert "/my env/" in command
    # The first line of the log runs the job alone.
    (sample,) = project.results.glob("cache/sample/*.h5")
    sample.unlink()
    project.call(["sh", "-c", command])
    assert sample.exists()
    project.edit_code("workflow/rules/data.smk", "{RUN} sample", "{RUN}  sample")
    assert "sample" not in project.run("--dry-run")


def host(project, prefix="", root=ROOT):
    config = {"studies": {"mine": tiny()}}
    text = HOST.format(snakefile=str(root / "Snakefile"), config=config, prefix=prefix)
    (project.folder / "Snakefile").write_text(text)


def test_a_host_keeps_its_default_target_its_lock_and_its_environment(project):
    host(project)
    process = project.start_command([*SNAKEMAKE, "--cores", "1"])
    try:
        started = project.folder / "started"
        wait_until(lambda: started.exists() and started.read_text())
        assert list(project.folder.glob(".snakemake/locks/*"))
        assert "MALLOC_" not in started.read_text()
    finally:
        kill_group(process)


def test_as_a_module_it_makes_its_tables_and_an_edited_rule_trains_nothing_again(project):
    project.own_rules()
    host(project, root=project.folder / "code")
    command = [*SNAKEMAKE, "gb_all", "--cores", "2"]
    assert "rule gb_train" in project.call(command)
    assert len(project.table("bounds", "mine")) == 6
    assert "Nothing to be done" in project.call(command)
    project.edit_code("workflow/rules/train.smk", "{RUN} train", "{RUN}  train")
    assert "Nothing to be done" in project.call(command)
    assert "rule gb_train" in project.call([*command, "--dry-run", "--forcerun", "gb_train"])


def test_as_a_module_it_refuses_a_prefix(project):
    host(project, "prefix: 'x'")
    assert "set results_dir" in project.call([*SNAKEMAKE, "-n", "gb_all"], ok=False)
