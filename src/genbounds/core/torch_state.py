"""Torch's global state: its random generators, and the flags that change its arithmetic."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import torch
from torch.backends import cuda, cudnn, mkldnn


def seed_torch(seed: int) -> None:
    """Of the CPU and the GPU in use. ``torch.manual_seed`` would reach every GPU, even later."""
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)


@contextmanager
def own_random_state() -> Iterator[None]:
    with torch.random.fork_rng(
        [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    ):
        yield


@contextmanager
def exact_arithmetic() -> Iterator[None]:
    """Full float32, and kernels that give the same bits again. Afterwards all is as it was."""
    with ExitStack() as restore:
        for part in (cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul):  # type: ignore[attr-defined]
            restore.callback(setattr, part, "fp32_precision", part.fp32_precision)
        # Torch refuses to read its older flags once the caller has set those newer ones.
        with suppress(RuntimeError):
            restore.callback(
                torch.set_float32_matmul_precision, torch.get_float32_matmul_precision()
            )
        torch.set_float32_matmul_precision("highest")
        for flag, value in (("allow_tf32", False), ("deterministic", True), ("benchmark", False)):
            with suppress(RuntimeError):
                restore.callback(setattr, cudnn, flag, getattr(cudnn, flag))
            setattr(cudnn, flag, value)
        yield
