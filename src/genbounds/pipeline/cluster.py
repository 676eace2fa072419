"""Which jobs stay on the machine that submits, which share a submission, and where GPUs are."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import mean
from typing import NamedTuple

from genbounds.core.errors import GenboundsError
from genbounds.pipeline import costs, slurm
from genbounds.pipeline.jobs import Job, Plan
from genbounds.pipeline.planner import LONG_STAGES
from genbounds.pipeline.slurm import Partition

LANE = "genbounds_lanes"
"""The resource by which the SLURM profile makes the jobs of a bundle take turns."""
# That profile allows two lanes, and declares so many bundles of this size.
LANES, BUNDLES, MAX_BUNDLE = 2, 1000, 100
BUNDLE_SECONDS = 900
START_SECONDS = 4  # An interpreter takes about this long to import torch.
MAX_LOCAL_SECONDS = 300  # A stage that takes longer in all is submitted.
CPU_BUILD = (
    "device is cuda, and this build of torch is for the CPU alone, as conda chooses on a machine "
    "without a GPU. Install a CUDA build, or set `device: cpu`."
)


class Requests(NamedTuple):
    """The user's profile and flags ask for these."""

    partition: str | None = None
    by_rule: Mapping[str, Mapping[str, str]] = {}
    """These are the resources under ``--set-resources``."""
    has_lanes: bool = True


@dataclass
class Placement:
    local: set[str] = field(default_factory=set)
    """The stages that need no cluster job."""
    bundles: dict[str, str] = field(default_factory=dict)
    """The name of the group for each short job that is submitted with others, by its key."""
    gpu_partition: str | None = None
    usual_partition: str | None = None
    minutes: dict[str, float] = field(default_factory=dict)
    """The most that a job may ask for, by its key, so that its submission fits its partition."""


def _limit(names: str | None, known: Mapping[str, Partition]) -> float:
    """Give the shortest time limit of these partitions, or else that of the default one."""
    chosen = (k for k in known.values() if (k.name in names.split(",") if names else k.is_default))
    return min((partition.minutes for partition in chosen), default=math.inf)


def _gpu_partition(
    plan: Plan, named: str | None, usual: str | None, known: Mapping[str, Partition]
) -> str | None:
    """Choose one whose GPUs torch can use, and whose limit suits the longest job if any does."""
    if not (jobs := [job for job in plan.pending() if job.device != "cpu"]):
        return None
    is_insisted = plan.options.device == "cuda"
    if not (named or is_insisted or any(partition.gpus for partition in known.values())):
        return None
    if (cuda := slurm.cuda_version()) is None:
        if is_insisted:
            raise GenboundsError(CPU_BUILD)
        return None
    if named or not (fit := [k for k in known.values() if slurm.is_usable(k, cuda)]):
        return named
    needed = max(costs.runtime_minutes(job.cost, True, 1) for job in jobs)
    if usual and set(usual.split(",")) <= {k.name for k in fit} and _limit(usual, known) >= needed:
        return usual
    return max(fit, key=lambda k: (min(k.minutes, needed), k.is_default)).name


def placement(plan: Plan, gpu_partition: str | None, asked: Requests) -> Placement:
    """Place the pending jobs, and note in the plan whether `device: auto` asks for GPUs."""
    pending, known = plan.pending(), slurm.partitions()
    placed = Placement(usual_partition=asked.partition)
    placed.gpu_partition = _gpu_partition(plan, gpu_partition, asked.partition, known)
    plan.options.auto_gpus, plan.options.on_cluster = bool(placed.gpu_partition), True
    for job in pending:
        usual = placed.gpu_partition if plan.asks_for_gpu(job) else None
        own = asked.by_rule.get(job.stage, {}).get("slurm_partition")
        placed.minutes[job.key] = _limit(own or usual or asked.partition, known)
    by_stage, bundles = defaultdict(list), []
    for job in (job for job in pending if not job.outputs):
        by_stage[job.stage].append(job)
    for stage, jobs in by_stage.items():
        short = [job for job in jobs if costs.is_light(job.cost) and not plan.asks_for_gpu(job)]
        is_little = sum(job.cost.seconds for job in jobs) <= MAX_LOCAL_SECONDS
        if stage not in LONG_STAGES and len(short) == len(jobs) and is_little:
            placed.local.add(stage)
        # A failure ends its bundle, so a job that has been tried before goes alone.
        # So does one with resources of the user's, which a bundle would add up.
        elif asked.has_lanes and stage not in asked.by_rule:
            untried = [job for job in short if not plan.was_started(job)]
            bundles += _bundles(untried, placed.minutes[untried[0].key]) if untried[1:] else []
    for number, bundle in enumerate(bundles[:BUNDLES]):
        placed.bundles |= {job.key: f"bundle{number}" for job in bundle}
        for job in bundle:
            placed.minutes[job.key] /= math.ceil(len(bundle) / LANES)
    return placed


def _bundles(jobs: Sequence[Job], minutes: float) -> list[Sequence[Job]]:
    """A bundle asks for the sum of a lane's times, which must fit into ``minutes``."""
    each = START_SECONDS + mean(job.cost.seconds for job in jobs)
    longest = max(costs.runtime_minutes(job.cost, False, 1, spare=1) for job in jobs)
    turns = max(1, int(min(BUNDLE_SECONDS / each, minutes / longest)))
    count = math.ceil(len(jobs) / min(MAX_BUNDLE, LANES * turns))
    return [jobs[start::count] for start in range(count)]
