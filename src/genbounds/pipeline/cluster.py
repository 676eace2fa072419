"""Which jobs stay on the machine that submits, which share a submission, and where GPUs are."""

import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from statistics import mean
from typing import NamedTuple

from genbounds.pipeline import costs
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.planner import LONG_STAGES

LANES = 2  # the jobs of a bundle that run at once
BUNDLE_SECONDS, MAX_BUNDLE = 900, 100
START_SECONDS = 4  # of an interpreter with torch
MAX_LOCAL_SECONDS = 300  # of one stage


class Placement(NamedTuple):
    local: set[str]
    """The stages that need no cluster job."""
    bundled: dict[str, str]
    """For the key of each short job that does, its stage."""
    bundle_sizes: dict[str, int]
    """For each such stage, how many of those one submission holds."""


def placement(jobs: Iterable[Job], asks_for_gpu: Iterable[str] = ()) -> Placement:
    """Of the jobs that are to run. ``asks_for_gpu`` has the keys of those that do."""
    by_stage, on_gpu, found = defaultdict(list), set(asks_for_gpu), Placement(set(), {}, {})
    for job in (job for job in jobs if not job.outputs):
        by_stage[job.stage].append(job)
    for stage, own in by_stage.items():
        short = [job for job in own if job.key not in on_gpu and costs.is_light(job.cost)]
        is_little = sum(job.cost.seconds for job in own) <= MAX_LOCAL_SECONDS
        if stage not in LONG_STAGES and len(short) == len(own) and is_little:
            found.local.add(stage)
        elif len(short) > 1:
            each = START_SECONDS + mean(job.cost.seconds for job in short)
            found.bundle_sizes[stage] = min(MAX_BUNDLE, LANES * int(BUNDLE_SECONDS / each))
            found.bundled.update({job.key: stage for job in short})
    return found


def gpu_partitions() -> list[str]:
    """Those that declare GPUs, the cluster's default first."""
    if not shutil.which("sinfo"):
        return []
    listed = subprocess.run(["sinfo", "-h", "-o", "%P %G"], capture_output=True, text=True).stdout
    lines = (line.partition(" ") for line in listed.splitlines())
    names = [name for name, _, resources in lines if "gpu" in resources]
    names.sort(key=lambda name: not name.endswith("*"))
    return list(dict.fromkeys(name.removesuffix("*") for name in names))
