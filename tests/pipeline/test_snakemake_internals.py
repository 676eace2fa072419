"""The private parts of Snakemake that the workflow leans on, each in a small Snakefile."""

import json
import sys
from pathlib import Path

import pytest
from snakemake.common import get_function_params
from support import Project, kill_group, wait_until

from genbounds.pipeline.snakemake_internals import with_stored_signature

SNAKEFILE = """
import json, os
from contextlib import contextmanager
from pathlib import Path
from genbounds.pipeline.snakemake_internals import Workflow, quote_interpreter, to_log

quote_interpreter()
wrapper = Workflow(workflow)

@contextmanager
def around(execution):
    to_log("a warning of ours")
    Path("stale").unlink(missing_ok=True)
    wrapper.run_locally(["light"])
    os.environ["SET_LATE"] = "passed on"
    wrapper.pass_to_jobs("SET_LATE")
    yield
    Path("seen.json").write_text(json.dumps({
        **execution._asdict(),
        "config_files": list(map(str, wrapper.config_files())),
        "limits": [name for name in ("gpu", "licences") if wrapper.limits(name)],
        "rate_limited": workflow.scheduler.job_rate_limiter is not None,
    }))

if wrapper.is_cluster_job():
    Path("parsed by a cluster job").touch()
else:
    wrapper.around_execution(around)

rule light:
    output: "light/{key}"
    shell: "echo first > {output}"

rule heavy:
    output: "heavy"
    shell: "echo $SET_LATE > {output}"

rule stale:
    output: "stale"
    shell: "echo remade > {output}"

rule hanging:
    output: "hanging"
    shell: "touch {output}; sleep 600"

rule scripted:
    output: "scripted"
    script: "script.py"
"""
SCRIPT = "import sys, pathlib; pathlib.Path(snakemake.output[0]).write_text(sys.executable)"
CLUSTER = '''
"""An executor that runs a job's command at once, without the workflow's own variable."""
import os, subprocess
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor
from snakemake_interface_executor_plugins.settings import CommonSettings

common_settings = CommonSettings(
    non_local_exec=True,
    implies_no_shared_fs=False,
    job_deploy_sources=False,
    pass_envvar_declarations_to_cmd=True,
)

class Executor(RemoteExecutor):
    def run_job(self, job):
        with open("submitted", "a") as file:
            print(job.name, file=file)
        environment = {name: text for name, text in os.environ.items() if name != "SET_LATE"}
        subprocess.run(self.format_job_exec(job), shell=True, env=environment, check=True)
        self.report_job_submission(SubmittedJobInfo(job))

    async def check_active_jobs(self, active_jobs):
        for job in active_jobs:
            self.report_job_success(job)
        return
        yield

    def cancel_jobs(self, active_jobs):
        pass
'''


def small_workflow(folder):
    project = Project(folder)
    project.configure(any="setting")
    (project.folder / "code").mkdir()
    (project.folder / "code/Snakefile").write_text(SNAKEFILE)
    (project.folder / "code/script.py").write_text(SCRIPT)
    return project


def text(project, file):
    return (project.folder / file).read_text().strip()


def seen(project):
    return json.loads(text(project, "seen.json"))


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """After a run from an environment whose path has a space."""
    project = small_workflow(tmp_path_factory.mktemp("local"))
    (project.folder / "my env").symlink_to(sys.prefix)
    python = project.folder / "my env" / Path(sys.executable).relative_to(sys.prefix)
    (project.folder / "stale").write_text("left over")
    _, *arguments = project.command("light/a", "stale", "scripted", "--resources", "gpu=1")
    project.call([python, *arguments])
    return project


@pytest.fixture(scope="module")
def on_cluster(tmp_path_factory):
    project = small_workflow(tmp_path_factory.mktemp("cluster"))
    plugin = project.folder / "code/src/snakemake_executor_plugin_stand_in"
    plugin.mkdir(parents=True)
    (plugin / "__init__.py").write_text(CLUSTER)
    flags = "--executor stand-in --jobs 1 --seconds-between-status-checks 1"
    project.run("light/a", "heavy", *flags.split())
    return project


def test_a_script_runs_from_an_interpreter_with_a_space_in_its_path(local):
    assert "/my env/" in text(local, "scripted")


def test_the_config_files_and_the_limited_resources_are_known(local, on_cluster):
    assert seen(local)["config_files"] == [str(local.folder.resolve() / "config.yaml")]
    assert (seen(local)["limits"], seen(on_cluster)["limits"]) == (["gpu"], [])


def test_the_hook_comes_before_snakemake_looks_for_missing_files(local):
    assert text(local, "stale") == "remade"


def test_a_warning_is_in_snakemakes_own_log(local):
    (log,) = local.folder.glob(".snakemake/log/*.log")
    assert "a warning of ours" in log.read_text()


def test_the_hook_knows_a_cluster_and_only_there_are_submissions_limited(local, on_cluster):
    for project, is_local in ((local, True), (on_cluster, False)):
        assert (seen(project)["dry_run"], seen(project)["local"]) == (False, is_local)
        assert seen(project)["rate_limited"] != is_local


def test_a_cluster_job_knows_that_it_is_one(local, on_cluster):
    assert (on_cluster.folder / "parsed by a cluster job").exists()
    assert not (local.folder / "parsed by a cluster job").exists()


def test_a_rule_that_is_to_run_locally_is_not_submitted(on_cluster):
    assert text(on_cluster, "submitted") == "heavy"
    assert text(on_cluster, "light/a") == "first"


def test_a_variable_that_is_set_after_parsing_reaches_a_cluster_job(on_cluster):
    assert text(on_cluster, "heavy") == "passed on"


def test_the_hook_knows_a_dry_run_and_an_edited_rule_does_not_rerun(tmp_path):
    project = small_workflow(tmp_path)
    assert project.run("light/a") == {"light": 1}
    project.edit_code("Snakefile", "echo first", "echo second")
    assert project.run("light/a", "heavy", "--dry-run") == {"heavy": 1}
    assert seen(project)["dry_run"]


def test_a_kill_leaves_no_lock_and_no_file_that_counts_as_incomplete(tmp_path):
    project = small_workflow(tmp_path)
    process = project.start_command(project.command("hanging"))
    try:
        wait_until((project.folder / "hanging").exists)
    finally:
        kill_group(process)
    assert list(project.folder.glob(".snakemake/incomplete/*"))
    assert not list(project.folder.glob(".snakemake/locks/*"))
    assert project.run("hanging", "light/a") == {"light": 1}


def test_snakemake_takes_the_stored_signature():
    function = with_stored_signature(lambda wildcards, attempt: None)
    assert get_function_params(function) is function.__signature__.parameters
    assert list(get_function_params(function)) == ["wildcards", "attempt"]
