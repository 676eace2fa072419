"""A seeded subspace around the initial weights, in which weights of an array share coordinates.

The idea is that of Lotfi et al. (2022), arXiv:2211.13609, with the sharing of Chen et al. (2015),
arXiv:1504.04788. It comes from a hash, so that stored codes outlive any random generator.
"""

import hashlib
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from genbounds.core.arrays import Array, Weights

STEP_BITS = 8


class Block(NamedTuple):
    """In the subspace of one array, weight j moves by signs[j] × coordinate places[j]."""

    size: int
    places: Array
    signs: Array


class Quantised(NamedTuple):
    """One array's coordinates are whole multiples of a step."""

    step_index: int
    multiples: Array


def step_size(index: int | float) -> float:
    return float(2.0 ** (index / 8 - 20))


def blocks(initial: Weights, dimension: int, seed: int) -> dict[str, Block]:
    """The arrays share the dimensions by the roots of their sizes, which favours the small."""
    total, found = sum(math.isqrt(array.size) for array in initial.values()), {}
    for name, array in initial.items():
        size = min(array.size, -(-dimension * math.isqrt(array.size) // total))
        hashed = np.frombuffer(
            hashlib.shake_256(f"{seed} {name}".encode()).digest(8 * array.size), "<u8"
        )
        places = np.argsort(hashed, kind="stable") % max(size, 1)
        found[name] = Block(size, places, 1.0 - 2.0 * (hashed & 1))
    return found


def weights_at(
    initial: Weights, subspace: Mapping[str, Block], point: Mapping[str, Quantised]
) -> Weights:
    moved = {}
    for name, (index, multiples) in point.items():
        block, array = subspace[name], initial[name]
        shift = step_size(index) * block.signs * multiples[block.places]
        moved[name] = np.asarray(array + shift.reshape(array.shape), array.dtype)
    return initial | moved
