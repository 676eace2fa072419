"""What the benchmarks share. Import it first: it limits every library to one thread."""

import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"  # read when the libraries load

import statistics
import time

ROUNDS = 5


def seconds(work, wait=lambda: None):
    wait()
    started = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - started


def side_by_side(*works, wait=lambda: None, rounds=ROUNDS):
    """The median time of each. Rounds alternate, so all meet the same load; the first warms up."""
    timed = [[seconds(work, wait) for work in works] for _ in range(rounds + 1)]
    return [statistics.median(times) for times in zip(*timed[1:], strict=True)]


def waiting_for(device):
    import torch

    return torch.cuda.synchronize if device != "cpu" else lambda: None
