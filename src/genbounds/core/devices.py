"""Which device a job runs on, with one job to a GPU."""

import ctypes
import getpass
import logging
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from genbounds.core.errors import GenboundsError

log = logging.getLogger(__name__)

REMEDY = "Install a build for this GPU, or set `device: cpu`."
NO_GPU = (
    "device is cuda, but torch sees no GPU here. Set `device: auto` or `device: cpu`, "
    "or run where there is an NVIDIA driver and a CUDA build of torch."
)


def visible_gpus() -> list[str]:
    """The unique ids of the GPUs that this process may use, in torch's order."""
    if "SLURM_JOB_ID" in os.environ and "CUDA_VISIBLE_DEVICES" not in os.environ:
        return []  # whatever the node has was not assigned to this job
    try:
        if sys.platform == "linux":
            ctypes.CDLL("libcuda.so.1")  # spares a machine without a driver the import of torch
    except OSError:
        return []
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return [str(torch.cuda.get_device_properties(index).uuid) for index in range(count)]


@contextmanager
def free_gpu(gpus: Sequence[str], folder: Path) -> Iterator[int]:
    """Hold the first GPU that no other job holds, waiting if all are taken."""
    from filelock import FileLock, Timeout

    while True:
        for index, gpu in enumerate(gpus):
            try:
                held = FileLock(folder / f"{gpu}.lock").acquire(blocking=False)
            except Timeout:
                continue
            with held:
                yield index
            return
        time.sleep(0.5)


def _fault_of_gpu(index: int) -> str:
    """Torch lists a GPU even if its build has no kernels for it, as with a V100 under CUDA 13."""
    import torch

    try:
        float(torch.ones(1, device=f"cuda:{index}").add(1))
    except RuntimeError as error:
        name, reason = torch.cuda.get_device_name(index), str(error).partition("\n")[0]
        return f"This build of torch cannot use the {name} ({reason}). {REMEDY}"
    return ""


@contextmanager
def use_device(requested: str) -> Iterator[str]:
    """Turn ``auto``, ``cpu`` or ``cuda`` into a torch device name, and hold that device."""
    gpus = [] if requested == "cpu" else visible_gpus()
    if not gpus:
        if requested == "cuda":
            raise GenboundsError(NO_GPU)
        if requested == "auto":
            log.info("device auto: using the CPU, as no GPU is available")
        yield "cpu"
        return
    import torch

    from genbounds.core.torch_state import exact_arithmetic, own_random_state

    slots = Path(tempfile.gettempdir(), f"genbounds-gpus-{getpass.getuser()}")
    with (
        free_gpu(gpus, slots) as index,
        torch.cuda.device(index),
        own_random_state(),
        exact_arithmetic(),
    ):
        if fault := _fault_of_gpu(index):
            if requested == "cuda":
                raise GenboundsError(fault)
            log.warning(f"device auto: using the CPU. {fault}")
            yield "cpu"
            return
        log.info(f"device {requested}: using cuda:{index}, {torch.cuda.get_device_name(index)}")
        yield f"cuda:{index}"
