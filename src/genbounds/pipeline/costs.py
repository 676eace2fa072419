"""Rough costs of jobs from a study's size, and the resources that follow from them."""

import math
from typing import NamedTuple

from genbounds.core.lazy import MAX_NUMBERS
from genbounds.pipeline.jobs import Cost

CPU_RATE = 5e10  # float32 operations a second on one core
GPU_RATE = 1e13
GPU_START_SECONDS = 8
GRAPHED_STEP_SECONDS = 5e-5
LAUNCH_SECONDS = 1e-5  # of one operation from Python, on either device
TRAINING_LAUNCHES, POSTERIOR_LAUNCHES = 5, 45  # in a step, for each array of parameters
TORCH_STEP_SECONDS = 5e-4
USUAL_EPOCHS = 100  # for a run that stops at a margin or a loss
BASE_MB = 1200  # the interpreter with torch
WORTH_THREADS_SECONDS = 60
MAX_THREADS = 4
LIGHT_SECONDS, LIGHT_MB = 60, 3000
LONGEST_FIRST_TRY_MINUTES = 720


def _megabytes(numbers: float) -> float:
    return BASE_MB + 4 * numbers / 1e6


def _threads(seconds: float) -> int:
    return MAX_THREADS if seconds > WORTH_THREADS_SECONDS else 1


def sampling(numbers: float) -> Cost:
    return Cost(1 + numbers / 3e7, _megabytes(4 * min(numbers, MAX_NUMBERS)))


def features(images: int, map_numbers: int) -> Cost:
    return Cost(2 + images * map_numbers / 5e7, _megabytes(2e8))


def backbone(images: int, parameters: int, tokens: float) -> Cost:
    work = 2 * parameters * images * tokens
    seconds, memory = 10 + work / CPU_RATE, _megabytes(4000 * images + 4 * parameters + 2e8)
    return Cost(seconds, memory, _threads(seconds), GPU_START_SECONDS + work / GPU_RATE)


def scoring(parameters: int, rows: int, data_numbers: int) -> Cost:
    work = 2 * parameters * rows
    seconds = 1 + work / CPU_RATE + parameters / 1e7
    memory = _megabytes(10 * parameters + 2 * data_numbers)
    return Cost(seconds, memory, _threads(seconds), GPU_START_SECONDS + work / GPU_RATE)


class Step(NamedTuple):
    """Of a descent, beside its arithmetic."""

    launches: int
    products: int = 1
    """As a multiple of those in plain training."""
    tuned: bool = False
    """Whether a CPU has a compiled trainer for it."""
    graphed: bool = False
    """Whether a GPU replays it, and so launches nothing."""


def training(
    parameters: int, m: int, data_numbers: int, batch_size: int, epochs: int, step: Step
) -> Cost:
    work, steps = 6 * parameters * m * epochs * step.products, math.ceil(m / batch_size) * epochs
    launching = step.launches * LAUNCH_SECONDS
    overhead = max(TORCH_STEP_SECONDS, launching) + step.products * parameters * 1e-9
    seconds = 2 + work / CPU_RATE + (0 if step.tuned else steps * overhead)
    on_gpu = GRAPHED_STEP_SECONDS if step.graphed else launching
    gpu_seconds = GPU_START_SECONDS + work / GPU_RATE + steps * on_gpu
    threads = _threads(seconds) if batch_size >= 16 else 1
    return Cost(seconds, _megabytes(12 * parameters + 3 * data_numbers), threads, gpu_seconds)


def with_basis(cost: Cost, m: int, inputs: int) -> Cost:
    seconds = cost.seconds + (4 * m + 20 * inputs) * inputs**2 / CPU_RATE
    memory = cost.memory_mb + 4 * (m + 12 * inputs) * inputs / 1e6
    threads = max(cost.threads, _threads(seconds))
    return Cost(seconds, memory, threads, (cost.gpu_seconds or 0) + seconds - cost.seconds)


def pick_rounds(picks: int, growth: float) -> int:
    return min(picks, math.ceil(math.log1p(picks * growth) / math.log1p(growth) + 1 / growth))


def kernel(m: int, picks: int, inputs: int, other_rows: int) -> Cost:
    """In float64."""
    seconds = 2 + 4 * m * picks * (inputs + 2000) / CPU_RATE
    numbers = (3 * m + other_rows) * inputs + 2 * picks * (m + 2 * picks)
    return Cost(seconds, _megabytes(numbers), _threads(seconds))


def gains_from_gpu(cost: Cost) -> bool:
    return cost.gpu_seconds is not None and 3 * cost.gpu_seconds < cost.seconds


def is_light(cost: Cost) -> bool:
    """Light enough for the machine that submits the jobs."""
    return cost.seconds <= LIGHT_SECONDS and cost.memory_mb <= LIGHT_MB


def memory_mb(cost: Cost, on_gpu: bool, attempt: int) -> int:
    return math.ceil((cost.memory_mb + 3000 * on_gpu) * (1 + attempt) / 2)


def runtime_minutes(cost: Cost, on_gpu: bool, attempt: int, spare: int = 5) -> int:
    """Three times the estimate. A job that needs more than the cap goes on in its retries."""
    seconds = cost.gpu_seconds if on_gpu and cost.gpu_seconds else cost.seconds
    return attempt * min(LONGEST_FIRST_TRY_MINUTES, math.ceil(spare + 3 * seconds / 60))
