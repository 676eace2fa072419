"""Which jobs stay on the machine that submits, which share a submission, and where GPUs are."""

import math
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import mean

from genbounds.pipeline import costs
from genbounds.pipeline.jobs import Job, Plan
from genbounds.pipeline.planner import LONG_STAGES

LANE = "genbounds_lanes"
"""The resource by which the SLURM profile makes the jobs of a bundle take turns."""
# That profile allows two lanes, and declares so many bundles of this size.
LANES, BUNDLES, MAX_BUNDLE = 2, 1000, 100
BUNDLE_SECONDS = 900
START_SECONDS = 4  # An interpreter takes about this long to import torch.
MAX_LOCAL_SECONDS = 300  # A stage that takes longer in all is submitted.


@dataclass
class Placement:
    local: set[str] = field(default_factory=set)
    """The stages that need no cluster job."""
    bundles: dict[str, str] = field(default_factory=dict)
    """The name of the group for each short job that is submitted with others, by its key."""
    gpu_partition: str | None = None
    usual_partition: str | None = None


def placement(
    plan: Plan, gpu_partition: str | None, usual_partition: str | None, has_lanes: bool
) -> Placement:
    """Place the pending jobs, and note in the plan whether `device: auto` asks for GPUs."""
    pending, placed = plan.pending(), Placement(usual_partition=usual_partition)
    may_gain = any(job.device != "cpu" for job in pending)
    if may_gain and (fit := [gpu_partition] if gpu_partition else gpu_partitions()):
        plan.options.auto_gpus = True
        is_usual_fit = set(str(usual_partition).split(",")) <= set(fit)
        placed.gpu_partition = usual_partition if is_usual_fit else fit[0]
    by_stage, bundles = defaultdict(list), []
    for job in (job for job in pending if not job.outputs):
        by_stage[job.stage].append(job)
    for stage, jobs in by_stage.items():
        short = [job for job in jobs if costs.is_light(job.cost) and not plan.asks_for_gpu(job)]
        is_little = sum(job.cost.seconds for job in jobs) <= MAX_LOCAL_SECONDS
        if stage not in LONG_STAGES and len(short) == len(jobs) and is_little:
            placed.local.add(stage)
        # A failure ends its bundle, so a job that has been tried before goes alone.
        elif has_lanes and len(untried := [k for k in short if not plan.was_started(k)]) > 1:
            bundles += _bundles(untried)
    for number, bundle in enumerate(bundles[:BUNDLES]):
        placed.bundles |= {job.key: f"bundle{number}" for job in bundle}
    return placed


def _bundles(jobs: Sequence[Job]) -> list[Sequence[Job]]:
    each = START_SECONDS + mean(job.cost.seconds for job in jobs)
    count = math.ceil(len(jobs) / min(MAX_BUNDLE, LANES * int(BUNDLE_SECONDS / each)))
    return [jobs[start::count] for start in range(count)]


def gpu_partitions() -> list[str]:
    """List the partitions that declare GPUs, the cluster's default first."""
    if not shutil.which("sinfo"):
        return []
    listed = subprocess.run(["sinfo", "-h", "-o", "%P %G"], capture_output=True, text=True).stdout
    lines = (line.partition(" ") for line in listed.splitlines())
    names = [name for name, _, resources in lines if "gpu" in resources]
    names.sort(key=lambda name: not name.endswith("*"))
    return list(dict.fromkeys(name.removesuffix("*") for name in names))
