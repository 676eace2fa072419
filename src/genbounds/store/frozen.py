"""An array that a pretrained model holds too is stored as that model's name and the array's hash.

Only an array with that very hash is ever taken from the model, so the name needs no trust.
"""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.hub import BACKBONES, SHARDS, folder_of, name_of

SOURCE = "frozen_from"
"""A stored hash has the model's name in this attribute."""
MIN_NUMBERS = 1024


def _hash(array: Array) -> bytes:
    digest = hashlib.sha256(f"{array.shape}".encode())
    digest.update(np.ascontiguousarray(array, "<f4").data)
    return digest.digest()


def _array(file: Path, name: str) -> Array:
    from safetensors import safe_open

    with safe_open(file, "pt") as opened:
        return np.array(opened.get_tensor(name).float().numpy())


@cache
def _names_by_hash(file: Path, changed: int) -> dict[bytes, str]:
    from safetensors import safe_open

    with safe_open(file, "pt") as opened:
        names = opened.keys()
    return {_hash(_array(file, name)): name for name in names}


def _place(digest: bytes) -> tuple[Path, str] | None:
    for file in (file for folder in BACKBONES for file in sorted(folder.glob(SHARDS))):
        if name := _names_by_hash(file, file.stat().st_mtime_ns).get(digest):
            return file, name
    return None


def reference_to(array: Array) -> tuple[str, Array] | None:
    """Return the name of a model in use that holds this array, and the array's hash."""
    if not BACKBONES or array.dtype != np.float32 or array.size < MIN_NUMBERS:
        return None
    place = _place(digest := _hash(array))
    return (name_of(place[0].parent), np.frombuffer(digest, np.uint8)) if place else None


def referred_to(source: str, digest: Array, stored_in: Path) -> Array:
    if folder := folder_of(source):
        BACKBONES[folder] = None
    if place := _place(digest.tobytes()):
        return _array(*place)
    model, _, commit = source.rpartition("@")
    remedy = f"Fetch it: hf download {model} --revision {commit}"
    raise GenboundsError(
        f"{stored_in} keeps its frozen weights in {source}, which is not at hand or has changed. "
        + ("Put that folder back." if Path(source).is_absolute() else remedy)
    )
