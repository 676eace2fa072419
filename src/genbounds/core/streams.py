"""Random streams that depend on a seed and a purpose, and on nothing else."""

import hashlib

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """An independent generator for each seed and purpose."""
    digest = hashlib.sha256(repr((seed, *purpose)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest, "big"))


def torch_seed(seed: int, *purpose: str | int) -> int:
    """The same, as a seed for torch."""
    return int(stream(seed, *purpose).integers(2**62))
