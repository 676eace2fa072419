"""Torch's global state: its random generators, and the flags that change its arithmetic."""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
import torch
from torch.backends import cuda, cudnn, mkldnn


def seed_torch(seed: int) -> None:
    """Of the CPU and the GPU in use. ``torch.manual_seed`` would reach every GPU, even later."""
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)


def seed_all(seed: int) -> None:
    """The global generators of torch, NumPy and Python, as a user's code may draw from any."""
    seed_torch(seed)
    np.random.seed(seed % 2**32)
    random.seed(seed)


def draws_numbers(work: Callable[[], object]) -> bool:
    """Whether it uses one of those generators."""

    def next_draws(before: Callable[[], object]) -> tuple[float, ...]:
        seed_all(0)
        before()
        return random.random(), np.random.random(), float(torch.rand(()))

    return next_draws(work) != next_draws(lambda: None)


@contextmanager
def ignoring_seeds() -> Iterator[None]:
    """A script often seeds the generators as it loads, which would make all runs alike."""
    seed, state = torch.initial_seed(), torch.get_rng_state()
    for_numpy, for_python = np.random.randint(2**31), random.getrandbits(62)
    yield
    if torch.initial_seed() != seed:
        seed_torch(seed)
        torch.set_rng_state(state)
    np.random.seed(for_numpy)
    random.seed(for_python)


@contextmanager
def seeded_generators() -> Iterator[None]:
    """NumPy's ``default_rng()`` follows its global seed, and not the system's entropy."""
    make = np.random.default_rng

    def seeded(seed: Any = None) -> np.random.Generator:
        return make(np.random.randint(2**31, size=4) if seed is None else seed)

    np.random.default_rng = seeded
    try:
        yield
    finally:
        np.random.default_rng = make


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
        for part in (cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv, mkldnn.rnn):  # type: ignore[attr-defined]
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
        # Those flags leave convolutions to follow a caller's `torch.backends.fp32_precision`.
        for part in (cudnn.conv, cudnn.rnn, mkldnn.conv, mkldnn.rnn):  # type: ignore[attr-defined]
            setattr(part, "fp32_precision", "ieee")  # noqa: B010 (Its stubs lack this.)
        yield


def has_bfloat16(device: str) -> bool:
    """Without instructions for it, bfloat16 is far slower than float32."""
    if device != "cpu":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
