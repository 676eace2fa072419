"""Examples from arrays, tensors, a Dataset or a DataLoader."""

import math
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import numpy as np
from torch import Tensor
from torch.utils import data

from genbounds.api.labels import as_labels, check_aligned
from genbounds.api.padding import joined
from genbounds.api.streaming import AUGMENTED, Read, streamed
from genbounds.api.tokens import token_examples
from genbounds.core.arrays import Array, Examples, Predictor, as_numbers
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.lazy import is_lazy
from genbounds.networks.modules import as_array
from genbounds.task.risks import ERROR, Risk

BATCH, OTHER_BATCH = 256, 3
PROBE_ROWS = 16
LABEL_KEYS = {"y", "label", "labels", "target"}
SOURCES = (data.Dataset, data.DataLoader)


def _sampler(loader: data.DataLoader[Any]) -> Any:
    return getattr(loader.batch_sampler, "sampler", None) or loader.batch_sampler or loader.sampler


def _positions(loader: data.DataLoader[Any]) -> list[int]:
    """List every position that the loader draws from, whatever it shuffles or drops."""
    sampler = _sampler(loader)
    if isinstance(sampler, data.DistributedSampler) and sampler.num_replicas > 1:
        raise GenboundsError(
            f"The DataLoader has a DistributedSampler, and so gives one of {sampler.num_replicas} "
            "parts of the examples. Pass its dataset."
        )
    positions = sorted(np.hstack(list(sampler)).tolist())
    is_biased = isinstance(sampler, data.WeightedRandomSampler)
    if is_biased or getattr(sampler, "replacement", False) or len({*positions}) < len(positions):
        raise NotCovered(
            "The DataLoader weights or repeats its examples, and the theorems need independent "
            "ones. Pass its dataset."
        )
    return positions


def _as_array(x: Any) -> Array:
    """Named parts become the fields of one record for each example, sorted by name."""
    if not isinstance(x, Mapping):
        return x if is_lazy(x) else as_array(x)
    parts = {str(name): np.atleast_1d(as_array(part)) for name, part in sorted(x.items())}
    if len(counts := {len(part) for part in parts.values()}) != 1:
        raise GenboundsError("Each part of x needs one row for each example.")
    if any(part.dtype.kind not in "biuf" for part in parts.values()):
        raise GenboundsError("x must hold finite numbers only.")
    records = np.empty(counts.pop(), [(k, part.dtype, part.shape[1:]) for k, part in parts.items()])
    for name, part in parts.items():
        records[name] = part
    return records


def _parts(batch: Any) -> tuple[Array, ...]:
    if isinstance(batch, Mapping):
        inputs = {key: part for key, part in batch.items() if key not in LABEL_KEYS}
        labels = [part for key, part in batch.items() if key in LABEL_KEYS]
        batch = [*([inputs] if len(inputs) > 1 else inputs.values()), *labels]
    parts = batch if isinstance(batch, tuple | list) else [batch]
    if len(parts) > 2:
        raise GenboundsError(f"An example has {len(parts)} parts. Give an input and a label.")
    return tuple(map(_as_array, parts))


def _joined(batches: Any) -> list[Array]:
    try:
        return joined([*map(_parts, batches)])
    except (TypeError, ValueError, RuntimeError) as error:
        raise GenboundsError(
            "The examples must be tensors or arrays of one shape, as ToTensor gives, or padded "
            f"batches with an attention_mask: {error}"
        ) from error


def _same_rows(first: list[Array], second: list[Array]) -> bool:
    """Compare two readings in any order, and up to rounding."""
    for one, other in zip(first, second, strict=True):
        if one.shape != other.shape:
            return False
        if one.dtype.kind not in "biufV":
            continue
        one, other = (np.nan_to_num(as_numbers(part)) for part in (one, other))
        sizes = np.maximum(np.abs(one).max(axis=0), 1e-30)
        mixture = (np.cos(np.arange(len(sizes))) / sizes).astype(np.float32)
        sums = [np.sort(part @ mixture) for part in (one, other)]
        if not np.allclose(sums[0], sums[1], rtol=0, atol=1e-5 * math.sqrt(len(sizes))):
            return False
    return True


def _reader(loader: data.DataLoader[Any], positions: list[int]) -> Read:
    collate = data.default_collate if loader.batch_sampler is None else loader.collate_fn

    def batches(rows: Array) -> Iterator[Any]:
        chosen, together = [positions[k] for k in rows], getattr(loader.dataset, "__getitems__", 0)
        yield collate(
            together(chosen) if callable(together) else [loader.dataset[k] for k in chosen]
        )

    return lambda rows: _joined(batches(rows))


def _read(source: data.Dataset[Any] | data.DataLoader[Any], most: int | None = None) -> list[Array]:
    """Read the inputs and any labels twice, in different batches, to see that they are fixed.

    Inputs with more than ``most`` numbers stay in their Dataset, if it can give single rows.
    """
    loader = source if isinstance(source, data.DataLoader) else data.DataLoader(source, BATCH)
    positions, is_stream = None, isinstance(loader.dataset, data.IterableDataset)
    if not is_stream:
        if isinstance(loader.dataset, Sized) and not len(loader.dataset):
            return []
        positions = _positions(loader)
        if most is not None and (
            parts := streamed(_reader(loader, positions), len(positions), most)
        ):
            return parts

    def rows(size: int) -> list[Array]:
        if is_stream and loader.batch_sampler is None:  # It makes its own batches.
            return _joined(loader)
        collate = None if loader.batch_sampler is None else loader.collate_fn
        return _joined(data.DataLoader(loader.dataset, size, sampler=positions, collate_fn=collate))

    first, again = rows(BATCH), rows(OTHER_BATCH)
    if not again or _same_rows(first, again):  # A stream may be used up.
        return first
    if _same_rows(first, rows(BATCH)):
        raise NotCovered(
            "The DataLoader gives other inputs in other batches, so its collate_fn mixes the "
            "examples. Let it treat each one alone, or pass the dataset."
        )
    raise NotCovered(AUGMENTED)


def as_inputs(x: Any, most: int | None = None) -> Array:
    """Read inputs, and drop any labels that come with them."""
    if isinstance(x, SOURCES):
        return next(iter(_read(x, most)), np.empty(0))
    return _parts(x)[0] if isinstance(x, Mapping) and LABEL_KEYS & {*x} else _as_array(x)


def is_from_torch(x: Any) -> bool:
    """A user's function gets tensors if the user gave tensors."""
    first = next(iter(x.values()), None) if isinstance(x, Mapping) else x
    return isinstance(first, (Tensor, *SOURCES))


def has_rows(x: Array) -> bool:
    return bool((x.ndim > 1 or x.dtype.names) and len(x))


def check_risk(risk: Risk) -> None:
    if not isinstance(risk, Risk):
        raise GenboundsError(f"risk is {risk!r}. Give one from genbounds.risks, such as Error().")


def check_groups(x: Any, y: Any, groups: Any) -> None:
    """Refuse ids that might be paired with other rows than the user means."""
    check_aligned(x=x, y=y, groups=groups)
    if groups is None or not isinstance(x, SOURCES):
        return
    loader = x if isinstance(x, data.DataLoader) else data.DataLoader(x)
    if not isinstance(_sampler(loader), data.SequentialSampler | data.RandomSampler):
        raise GenboundsError(
            "groups follow the order of a dataset, and x is a stream or has a sampler of its own. "
            "Pass a Subset of the dataset, or tensors."
        )


def as_pair(x: Any, y: Any, most: int | None = None) -> tuple[Any, Any]:
    """Return the inputs and the labels, which may both have come as ``x``."""
    if isinstance(x, SOURCES):
        if y is not None or len(parts := _read(x, most)) != 2:
            raise GenboundsError("A Dataset or DataLoader must give inputs and labels, and no y.")
        x, y = parts
    elif y is None and isinstance(x, Mapping) and LABEL_KEYS & {*x}:
        x, y = _parts(x)
    elif y is None:
        if not (isinstance(x, Examples) or (isinstance(x, tuple) and len(x) == 2)):
            raise GenboundsError("y is missing. Give the labels, or a Dataset or DataLoader as x.")
        x, y = x
    check_aligned(x=x, y=y)
    if hasattr(x, "toarray"):
        raise GenboundsError("x is a sparse matrix. Pass x.toarray(), or use prediction_bound.")
    return x, y


def as_examples(
    x: Any, y: Any = None, risk: Risk = ERROR, groups: Any = None, most: int | None = None
) -> Examples:
    """``groups`` are only held to the order of the rows. A Dataset with more than ``most`` numbers
    gives lazy inputs."""
    check_risk(risk)
    check_groups(x, y, groups)
    if risk.answers == "tokens":
        if isinstance(x, SOURCES):
            x, y, *_ = *_read(x), y, None
        elif y is None:
            x, y, *_ = *_parts(x if isinstance(x, Mapping | tuple) else [x]), None
        return token_examples(_as_array(x), None if y is None else as_array(y))
    x, y = as_pair(x, y, most)
    x, y = _as_array(x), as_array(y)
    if not has_rows(x) or y.size != len(x):
        raise GenboundsError(
            f"x needs one row and y one label for each example; their shapes are {x.shape} and "
            f"{y.shape}. A regression may have only one target."
        )
    if x.dtype.kind not in "biufV" or not (is_lazy(x) or np.isfinite(as_numbers(x)).all()):
        raise GenboundsError("x must hold finite numbers only.")
    return Examples(x, as_labels(y, risk))


def count_outputs(predict: Predictor, examples: Examples) -> int:
    """Count the model's outputs, and check that they include every class."""
    try:
        outputs = int(predict(examples.x[:PROBE_ROWS]).shape[1])
    except (RuntimeError, ValueError, IndexError) as error:
        raise GenboundsError(f"The model cannot be applied to x: {error}") from error
    if examples.y.dtype.kind != "f" and (largest := examples.y.max()) >= max(2, outputs):
        hint = " For real targets, give floats and a risk for them." * (outputs == 1)
        raise GenboundsError(
            f"y has the class {largest}, and the model tells {max(2, outputs)} apart.{hint}"
        )
    return outputs
