import re
import sys
import tempfile
from pathlib import Path

import pytest
import torch
from manual import follow
from slurm_cluster import ForeignCluster, cluster, slurm
from support import ROOT, Project, kill_group, tiny, wait_until

QUICK = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]
# It is large enough to gain from a GPU, which a CPU build of torch must not book.
STUDY = tiny(
    data__dim=500,
    model__hidden=[2000],
    train={"lr": 0.1, "batch_size": 512, "stop": {"epochs": 120}},
    sizes=[2048],
)
DOCUMENTED = ["--default-resources", "slurm_partition=main"]
DEVICE = "auto" if torch.version.cuda is None else "cpu"
TRAINED = "cache/train/*.h5"
ONE_THREAD = ["--set-threads", "train=1"]


def test_a_config_that_the_test_did_not_write_is_left_alone(tmp_path, monkeypatch):
    (tmp_path / "real.conf").write_text("theirs")
    monkeypatch.setenv("SLURM_CONF", str(tmp_path / "real.conf"))
    with pytest.raises(ForeignCluster), cluster(tmp_path):
        pass
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("real.conf", "theirs")]


def queued():
    return slurm("squeue", "-h", "-o", "%i").split()


@pytest.mark.slurm
def test_a_study_on_slurm_survives_an_edit_and_a_cancellation(tmp_path):
    local, remote = Project(tmp_path / "local"), Project(tmp_path / "remote")
    local.configure(studies={"s": STUDY})
    local.run(*ONE_THREAD)
    remote.configure(studies={"s": STUDY}, checkpoint_seconds=1, device=DEVICE)
    genbounds = str(Path(sys.executable).with_name("genbounds"))
    command = [
        genbounds,
        "run",
        "config.yaml",
        "--verbose",
        "--profile",
        "slurm",
        *DOCUMENTED,
        *QUICK,
        *ONE_THREAD,
    ]
    log = remote.folder / "run.log"
    # A short path, as the length of a socket's is limited.
    with tempfile.TemporaryDirectory() as folder, cluster(Path(folder)):
        slurm("scontrol", "update", "PartitionName=main", "State=DOWN")  # Jobs queue, and wait.
        process = remote.start_command(command)

        def soon(condition):
            outcome = wait_until(lambda: condition() or process.poll() is not None, 240)
            assert process.poll() is None, log.read_text()[-4000:]
            return outcome

        try:
            (first,) = soon(queued)
            request = slurm("scontrol", "show", "job", first)
            assert "gpu" not in request
            assert "Partition=main" in request
            remote.configure(studies={"s": STUDY | {"train": STUDY["train"] | {"lr": 0.5}}})
            slurm("scontrol", "update", "PartitionName=main", "State=UP")
            soon(lambda: list(remote.results.glob("cache/resume/*.h5")))
            slurm("scancel", first)
            (second,) = soon(lambda: set(queued()) - {first})
            retry = slurm("scontrol", "show", "job", second)
            assert process.wait(300) == 0, log.read_text()[-4000:]
        finally:
            kill_group(process)
    for resource in (r"TimeLimit=(\S+)", r"MinMemoryNode=(\d+)"):
        assert re.search(resource, retry)[1] > re.search(resource, request)[1]
    assert log.read_text().count("has been submitted") == 2  # training alone, twice
    assert "resuming after epoch" in next(remote.results.glob("logs/train/*.log")).read_text()
    for name in ("runs", "norms", "bounds", "curves"):
        assert remote.table(name).equals(local.table(name))


FAILS_IN_TRAINING = """
import torch


def make(parameters, lr):
    if lr > 0.3:
        raise ValueError("too fast")
    return torch.optim.SGD(parameters, lr)
"""


@pytest.mark.slurm
def test_short_jobs_share_a_cpu_submission_and_outlive_a_failure(project):
    (project.folder / "own.py").write_text(FAILS_IN_TRAINING)
    study = tiny(seeds=[0, 1, 2], train={"optimizer": "own.py:make", "stop": {"epochs": 2}})
    failing = tiny(train=study["train"] | {"lr": 0.5})
    project.configure(studies={"s": study | {"sweep": {"train.lr": [0.1, 0.2]}}, "bad": failing})
    profile = ["--profile", str(ROOT / "workflow" / "profiles" / "slurm"), "--retries", "0"]
    command = project.command(*profile, *DOCUMENTED, *QUICK, cores=None)
    with tempfile.TemporaryDirectory() as folder, cluster(Path(folder)):
        slurm("scontrol", "update", "PartitionName=main", "State=DOWN")
        process = project.start_command(command)
        try:
            wait_until(lambda: queued() or process.poll() is not None)
            request = slurm("scontrol", "show", "job")
            slurm("scontrol", "update", "PartitionName=main", "State=UP")
            assert process.wait(300) == 1
            first = {path: path.stat().st_mtime_ns for path in project.results.glob(TRAINED)}
            started = [k for k in project.results.glob("logs/train/*.log") if k.read_text()]
            assert len(first) == len(started) - 1
            process = project.start_command(command, "again.log")
            assert process.wait(300) == 1
        finally:
            kill_group(process)
    log = (project.folder / "run.log").read_text()
    assert log.count("has been submitted") == 1, log[-4000:]
    assert "Partition=main" in request
    assert "NumCPUs=2 " in request
    assert "gpu" not in request
    second = {path: path.stat().st_mtime_ns for path in project.results.glob(TRAINED)}
    assert len(second) == 6, (project.folder / "again.log").read_text()[-4000:]
    assert first.items() <= second.items()
    assert len(project.table("runs")) == 6


SLEEPS = """
import time


def make(parameters):
    time.sleep(900)
"""


@pytest.mark.slurm
def test_each_failure_ends_with_slurms_own_reason(tmp_path):
    """They run side by side, under the ordinary display. The two seeds make a bundle."""
    study = tiny(train={"optimizer": "own.py:make", "stop": {"epochs": 1}})
    too_long = ["slurm_partition=short", "--set-resources", "train:runtime=600"]
    cases = {
        "Invalid partition": (["slurm_partition=wrong"], [0, 1]),
        "TIMEOUT": (["slurm_partition=short"], [0, 1]),
        "PartitionTimeLimit": (too_long, [0, 1]),
        "CANCELLED": (["slurm_partition=accelerated"], [0]),
    }
    genbounds, processes = str(Path(sys.executable).with_name("genbounds")), {}
    command = [genbounds, "run", "config.yaml", "--profile", "slurm", "--retries", "0", *QUICK]
    with tempfile.TemporaryDirectory() as folder, cluster(Path(folder)):
        try:
            for reason, (flags, seeds) in cases.items():
                project = Project(tmp_path / reason)
                (project.folder / "own.py").write_text(SLEEPS)
                project.configure(studies={"s": study | {"seeds": seeds}}, device="cpu")
                processes[reason] = project.start_command([*command, "--default-resources", *flags])
            running = ["squeue", "-h", "-o", "%i", "-t", "RUNNING", "-p", "accelerated"]
            slurm("scancel", wait_until(lambda: slurm(*running), 240))
            assert all(process.wait(420) for process in processes.values())
        finally:
            for process in processes.values():
                kill_group(process)
    for reason in cases:
        log = (tmp_path / reason / "run.log").read_text()
        assert reason in "".join(log.splitlines()[-5:]), log[-3000:]
        assert "as when memory runs out" not in log


@pytest.mark.slurm
def test_a_reader_can_follow_the_recipe(project):
    with tempfile.TemporaryDirectory() as folder, cluster(Path(folder)):
        follow("recipes/cluster.md", project.folder)
        assert "COMPLETED" in slurm("squeue", "-h", "--states=all", "-o", "%T")
    assert list(project.table("runs", "spheres")["m"]) == [256, 512]
