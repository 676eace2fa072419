import math
import os
from collections import Counter

from support import plan_of, tiny

from genbounds.pipeline import cluster


def test_a_thousand_small_runs_take_a_few_dozen_submissions():
    study = tiny(seeds=list(range(1000)), analyses={"margin_bounds": {}, "pac_bayes": {}})
    jobs = [job for job in plan_of(study).pending() if not job.outputs]
    placed, counts = cluster.placement(jobs), Counter(job.stage for job in jobs)
    assert len(jobs) > 8000
    assert placed.local == {"dataset"}
    assert len(placed.bundled) == len(jobs) - 1
    assert sum(math.ceil(counts[stage] / size) for stage, size in placed.bundle_sizes.items()) <= 80


def test_a_long_job_or_one_on_a_gpu_is_submitted_alone_and_a_few_light_ones_stay():
    study = tiny(model__hidden=[20_000], data__dim=500, sizes=[8, 16, 32, 50_000])
    jobs = plan_of(study).pending()
    on_gpu, *short, _ = sorted((k for k in jobs if k.stage == "train"), key=lambda k: k.cost)
    placed = cluster.placement(jobs, [on_gpu.key])
    assert set(placed.bundled) == {job.key for job in short}
    assert {"sample", "bounds"} <= placed.local


def test_partitions_with_gpus_are_read_from_sinfo(tmp_path, monkeypatch):
    lines = "gpu-less (null)\nold gpu:k80:2\nmain* (null)\nmain* gpu:4\nold gpu:p100:2"
    (tmp_path / "sinfo").write_text(f"#!/bin/sh\necho '{lines}'\n")
    (tmp_path / "sinfo").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert cluster.gpu_partitions() == ["main", "old"]
