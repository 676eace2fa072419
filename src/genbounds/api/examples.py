"""Examples from arrays, tensors, a Dataset or a DataLoader."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from torch.utils import data

from genbounds.core.arrays import Array, Examples, Predictor
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.repeats import count_shared
from genbounds.networks.modules import as_array

BATCH = 256
PROBE_ROWS = 16
LABEL_KEYS = {"y", "label", "labels", "target"}
SOURCES = (data.Dataset, data.DataLoader)


def _positions(loader: data.DataLoader[Any]) -> list[int]:
    """Each that the loader draws from, whatever it shuffles or drops."""
    sampler = (
        getattr(loader.batch_sampler, "sampler", None) or loader.batch_sampler or loader.sampler
    )
    positions = sorted(np.hstack(list(sampler)).tolist())
    is_biased = isinstance(sampler, data.WeightedRandomSampler)
    if is_biased or getattr(sampler, "replacement", False) or len({*positions}) < len(positions):
        raise NotCovered(
            "The DataLoader weights or repeats its examples, and the theorems need independent "
            "ones. Pass its dataset."
        )
    return positions


def _parts(batch: Any) -> tuple[Array, ...]:
    if isinstance(batch, Mapping):
        batch = [batch[key] for key in sorted(batch, key=lambda key: key in LABEL_KEYS)]
    parts = batch if isinstance(batch, tuple | list) else [batch]
    if len(parts) > 2:
        raise GenboundsError(f"An example has {len(parts)} parts. Give an input and a label.")
    return tuple(map(as_array, parts))


def _joined(batches: Any) -> list[Array]:
    try:
        return [np.concatenate(part) for part in zip(*map(_parts, batches), strict=True)]
    except (TypeError, ValueError, RuntimeError) as error:
        raise GenboundsError(
            f"The examples must be tensors or arrays of one shape, as ToTensor gives: {error}"
        ) from error


def _read(source: data.Dataset[Any] | data.DataLoader[Any]) -> list[Array]:
    """The inputs and, if it has them, the labels."""
    loader = source if isinstance(source, data.DataLoader) else data.DataLoader(source, BATCH)
    if isinstance(loader.dataset, data.IterableDataset):
        return _joined(loader)
    if isinstance(loader.dataset, Sized) and not len(loader.dataset):
        return []
    positions, collate = _positions(loader), loader.collate_fn if loader.batch_sampler else None

    def rows(chosen: list[int]) -> list[Array]:
        return _joined(data.DataLoader(loader.dataset, BATCH, sampler=chosen, collate_fn=collate))

    first, again = (rows(positions[:PROBE_ROWS]) for _ in range(2))
    if not np.array_equal(first[0], again[0], equal_nan=True):
        raise NotCovered(
            "The dataset gives other inputs each time, so a bound would be about augmented ones. "
            "Pass it with the transform that you test with."
        )
    return rows(positions)


def as_inputs(x: Any) -> Array:
    """Any labels that come with them are dropped."""
    return next(iter(_read(x)), np.empty(0)) if isinstance(x, SOURCES) else as_array(x)


def as_examples(x: Any, y: Any = None) -> Examples:
    if isinstance(x, SOURCES):
        if y is not None or len(parts := _read(x)) != 2:
            raise GenboundsError("A Dataset or DataLoader must give inputs and labels, and no y.")
        x, y = parts
    elif y is None:
        if not (isinstance(x, tuple) and len(x) == 2):
            raise GenboundsError("y is missing. Give the labels, or a Dataset or DataLoader as x.")
        x, y = x
    x, y = as_array(x), as_array(y)
    if x.ndim < 2 or not len(x) or y.size != len(x):
        raise GenboundsError(
            f"x needs one row and y one label for each example; their shapes are {x.shape} and "
            f"{y.shape}."
        )
    if x.dtype.kind not in "biuf" or not np.isfinite(x).all():
        raise GenboundsError("x must hold finite numbers only.")
    if y.dtype.kind not in "biuf" or not np.all((y >= 0) & (y == np.round(y.astype(float)))):
        raise GenboundsError("y must hold the class numbers 0, 1, and so on.")
    return Examples(x, y.astype(np.int64).ravel())


def count_classes(predict: Predictor, examples: Examples) -> int:
    """Checks that the model knows every label."""
    try:
        classes = max(2, predict(examples.x[:PROBE_ROWS]).shape[1])
    except (RuntimeError, ValueError, IndexError) as error:
        raise GenboundsError(f"The model cannot be applied to x: {error}") from error
    if (largest := examples.y.max()) >= classes:
        raise GenboundsError(f"y has the class {largest}, and the model tells {classes} apart.")
    return classes


def check_unseen(seen: Array, scored: Array, argument: str, who: str) -> None:
    if seen.ndim < 2 or seen.size != len(seen) * scored[0].size:
        raise GenboundsError(f"{argument} must hold inputs like those in x, one for each example.")
    if shared := count_shared(scored, seen):
        raise NotCovered(
            f"The {who} has seen {shared} of the examples in x. Split the data by position before "
            f"training the {who}; do not filter x by value, which would change its distribution. "
            f"If you did split it so, and these are chance repeats, leave out {argument}."
        )
