"""Placing jobs and following them, with Slurm's commands replaced by scripts."""

import logging
import math
import os
from collections import Counter
from types import SimpleNamespace

import pytest
from support import plan_of, tiny

from genbounds.core.errors import GenboundsError
from genbounds.pipeline import cluster, running, slurm
from genbounds.pipeline.cluster import Requests
from genbounds.pipeline.rules import RulePlan

LARGE = tiny(model__hidden=[20_000], data__dim=500, sizes=[50_000])


@pytest.fixture(autouse=True)
def command(tmp_path, monkeypatch):
    """Make a command print some lines, and note its arguments in a file."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "cuda_version", lambda: 13)

    def define(name, *lines, status=0):
        printed = f"echo '{chr(10).join(lines)}' >&{1 + status}" if lines else ""
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" >> $0.log\n{printed}\nexit {status}\n')
        (tmp_path / name).chmod(0o755)
        return tmp_path / f"{name}.log"

    define("sinfo")
    return define


def minutes(plan, placed, job, attempt):
    return RulePlan(plan, placed).resources["runtime"](SimpleNamespace(key=job.key), attempt)


def test_a_thousand_small_runs_take_a_hundred_submissions():
    study = tiny(seeds=list(range(1000)), analyses={"margin_bounds": {}, "pac_bayes": {}})
    plan = plan_of(study)
    jobs = [job for job in plan.pending() if not job.outputs]
    placed = cluster.placement(plan, None, Requests())
    assert len(jobs) > 8000
    assert placed.local == {"dataset"}
    assert len(placed.bundles) == len(jobs) - 1
    sizes = Counter(placed.bundles.values())
    assert len(sizes) <= 100
    assert max(sizes.values()) <= cluster.MAX_BUNDLE
    # Bundles of several stages could wait for each other.
    assert len({(placed.bundles.get(job.key), job.stage) for job in jobs}) == len(sizes) + 1


def test_a_long_job_or_one_that_was_tried_is_submitted_alone_and_a_few_light_ones_stay(tmp_path):
    plan = plan_of(LARGE | {"sizes": [8, 16, 32, 50_000]}, device="cpu", results_dir=str(tmp_path))
    tried, *short, _ = sorted(
        (k for k in plan.pending() if k.stage == "train"), key=lambda k: k.cost
    )
    plan.log(tried).parent.mkdir(parents=True)
    plan.log(tried).write_text("train: s")
    plan.log(short[0]).touch()  # Snakemake does this for the rest of a bundle that failed.
    placed = cluster.placement(plan, None, Requests())
    assert set(placed.bundles) == {job.key for job in short}
    assert {"sample", "bounds"} <= placed.local
    for asked in (Requests(has_lanes=False), Requests(by_rule={"train": {"runtime": "600"}})):
        assert not cluster.placement(plan, None, asked).bundles


def test_no_request_exceeds_its_partitions_limit_in_any_retry(command):
    command("sinfo", "main* 20:00 (null)")
    plan = plan_of(LARGE | {"sizes": [*range(8, 60), 50_000]}, device="cpu")
    placed, trainings = cluster.placement(plan, None, Requests()), {}
    for job in (job for job in plan.pending() if job.stage == "train"):
        trainings.setdefault(placed.bundles.get(job.key, job.key), []).append(job)
    assert 2 < len(trainings) < 10
    for jobs in trainings.values():
        longest = max(minutes(plan, placed, job, 4) for job in jobs)
        assert longest * math.ceil(len(jobs) / cluster.LANES) <= 20


PARTITIONS = (
    *("cpu* infinite (null)", "debug 1:00 gpu:a100:1", "volta infinite gpu:v100:4"),
    *("new 2-00:00:00 (null)", "new 2-00:00:00 gpu:h100:4(S:0-1)", "other 1-00:00:00 gpu:2"),
)


@pytest.mark.parametrize(
    ("usual", "chosen"), [("cpu", "new"), ("debug", "new"), ("other", "other")]
)
def test_a_job_on_a_gpu_goes_alone_to_a_partition_where_it_can_run(command, usual, chosen):
    command("sinfo", *PARTITIONS)
    placed = cluster.placement(plan_of(tiny(seeds=[0, 1]), device="cuda"), None, Requests(usual))
    assert (placed.gpu_partition, placed.bundles) == (chosen, {})


@pytest.mark.parametrize(("cuda", "is_booked"), [(None, False), (12, True), (13, False)])
def test_auto_books_no_gpu_that_torch_cannot_use(command, monkeypatch, cuda, is_booked):
    command("sinfo", PARTITIONS[0], PARTITIONS[2])
    monkeypatch.setattr(slurm, "cuda_version", lambda: cuda)
    cluster.placement(plan := plan_of(LARGE), None, Requests())
    (job,) = (job for job in plan.pending() if job.stage == "train")
    assert plan.asks_for_gpu(job) == is_booked
    monkeypatch.setattr(running, "visible_gpus", list)
    if is_booked:
        with pytest.raises(GenboundsError, match="was given a GPU, and torch sees none"):
            running._device_of(plan, job)
    if cuda is None:
        with pytest.raises(GenboundsError, match="for the CPU alone"):
            cluster.placement(plan_of(LARGE, device="cuda"), None, Requests())


def test_only_a_wrong_partition_or_account_stops_the_run_beforehand(command):
    command("sbatch", "sbatch: error: this site wants --mem", status=1)
    slurm.check_accepted(["main"], None)
    command(
        "sbatch", "allocation failure: Invalid account or account/partition combination", status=1
    )
    with pytest.raises(GenboundsError, match="--account=mine: allocation failure: Invalid account"):
        slurm.check_accepted([None], "mine")


def watching(*jobs):
    watcher = slurm.Watcher((told := []).append)
    for job in jobs:
        watcher.emit(
            logging.makeLogRecord(
                {"msg": f"Job 1 has been submitted with SLURM jobid {job}", "levelno": 20}
            )
        )
    return watcher, told


def test_only_our_own_job_that_can_never_start_is_cancelled(command):
    pending = {7: "PartitionTimeLimit", 8: "Priority", 9: "PartitionTimeLimit"}
    command("squeue", *(f"{job}|PENDING|{why}|10:00:00|short" for job, why in pending.items()))
    cancelled, (watcher, told) = command("scancel"), watching(7, 8)
    watcher.poll()
    assert cancelled.read_text() == "7\n"
    assert "job 7: PartitionTimeLimit. It asked for the time 10:00:00 in short" in told[0]


@pytest.mark.parametrize("line", ["7|PREEMPTED|None|5:00|main", "7|NODE_FAIL|None|5:00|main", ""])
def test_a_job_that_slurm_dropped_is_told_of_and_not_awaited_for_ever(command, monkeypatch, line):
    monkeypatch.setattr(slurm, "STALL_SECONDS", 0)
    watcher, told = watching(7, 8)
    for other, is_stalled in (("RUNNING", False), ("COMPLETED", True)):
        command("squeue", line, f"8|{other}|None|5:00|main")
        watcher.poll()
        assert watcher.is_stalled() == is_stalled
    (sentence,) = told
    assert "press Ctrl-C and run again" in sentence
