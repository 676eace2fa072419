"""Bring padded batches to one length. The attention mask tells what is padding."""

from collections.abc import Sequence

import numpy as np

from genbounds.core.arrays import NO_TOKEN, Array, Examples
from genbounds.networks.inputs import MASK

IGNORED = -100
"""In transformers, a label of this value is not scored."""


def is_masked(x: Array) -> bool:
    return MASK in (x.dtype.names or ()) and x[MASK].ndim == 2


def _fitted(part: Array, width: int, is_left: bool, value: float) -> Array:
    gap = max(0, width - part.shape[1])
    sides = [(0, 0), (gap, 0) if is_left else (0, gap), *[(0, 0)] * (part.ndim - 2)]
    padded = np.pad(part, sides, constant_values=value)
    return padded[:, -width:] if is_left else padded[:, :width]


def _is_left(batches: Sequence[Array]) -> bool:
    return any((x[MASK][:, 0] == 0).any() for x in batches)


def of_one_length(batches: Sequence[Array], width: int | None = None) -> list[Array]:
    """Pad or cut to ``width``, by default the longest, with the padding that the batches show."""
    if not all(map(is_masked, batches)) or len({x.dtype.names for x in batches}) > 1:
        return [*batches]
    width, is_left = width or max(x[MASK].shape[1] for x in batches), _is_left(batches)
    columns = {}
    for name in batches[0].dtype.names or ():
        parts = [x[name] for x in batches]
        if all(part.shape[:2] == x[MASK].shape for part, x in zip(parts, batches, strict=True)):
            padding = np.concatenate([x[name][x[MASK] == 0].ravel()[:1] for x in batches] + [[0]])
            parts = [_fitted(part, width, is_left, padding[0]) for part in parts]
        columns[name] = parts
    dtype = [(name, parts[0].dtype, parts[0].shape[1:]) for name, parts in columns.items()]
    found = [np.empty(len(x), dtype) for x in batches]
    for name, parts in columns.items():
        for records, part in zip(found, parts, strict=True):
            records[name] = part
    return found


def joined(batches: Sequence[tuple[Array, ...]]) -> list[Array]:
    """Join the inputs, and any labels. Those of a language model are padded as its inputs are."""
    if not batches:
        return []
    inputs, *others = zip(*batches, strict=True)
    x = np.concatenate(of_one_length(inputs))
    if others and is_masked(x) and all(y.shape == k[MASK].shape for k, y in batches):
        others = [tuple(_fitted(y, x[MASK].shape[1], _is_left(inputs), IGNORED) for y in others[0])]
    return [x, *map(np.concatenate, others)]


def like(x: Array, other: Array, are_tokens: bool = False, may_cut: bool = True) -> Array:
    """Give ``x`` the length of the other's rows, if both are padded texts."""
    if are_tokens:
        return _fitted(
            x, other.shape[1] if may_cut else max(x.shape[1], other.shape[1]), False, NO_TOKEN
        )
    if not (is_masked(x) and is_masked(other)):
        return x
    return of_one_length([x, other], other[MASK].shape[1] if may_cut else None)[0]


def widened(examples: Examples, other: Examples) -> Examples:
    """Pad the examples if the others are longer texts."""
    x, y = examples
    if y.ndim == 1:
        return Examples(like(x, other.x, may_cut=False), y, examples.groups)
    return Examples(like(x, other.x, True, False), like(y, other.y, True, False), examples.groups)
