"""A language model's examples, and the signs that they are not what their theorem needs."""

from typing import Any

import numpy as np

from genbounds.api.padding import IGNORED
from genbounds.core.arrays import NO_TOKEN, Array, Examples
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.windows import BYTES_SHARED, are_windows
from genbounds.networks.inputs import MASK
from genbounds.task.risks import NextToken, Risk

IDS = "input_ids"
PADDING_RUN, PADDED_SHARE = 3, 0.1
TOKENS_SHARED = 16


def _ids_and_mask(x: Array) -> tuple[Array, Array | None]:
    if not (names := x.dtype.names):
        return x, None
    if IDS not in names or any(x[name].any() for name in {*names} - {IDS, MASK}):
        raise GenboundsError(
            f"A language model takes {IDS} and {MASK} alone, and x has {', '.join(names)}."
        )
    return x[IDS], x[MASK] != 0 if MASK in names else None


def _to_the_left(values: Array, mask: Array) -> Array:
    order = np.argsort(~mask, axis=1, kind="stable")
    return np.take_along_axis(np.where(mask, values, NO_TOKEN), order, axis=1).astype(np.int32)


def as_token_rows(x: Array) -> Array:
    """Return each row's tokens, with ``NO_TOKEN`` after them."""
    ids, mask = _ids_and_mask(x)
    if ids.ndim != 2 or ids.shape[1] < 2 or ids.dtype.kind not in "iu" or ids.min(initial=0) < 0:
        raise GenboundsError(
            "A language model needs rows of two or more token ids, which are whole numbers from 0. "
            f"Pass what its tokenizer gives, with the {MASK}."
        )
    return _to_the_left(ids, np.ones(ids.shape, bool) if mask is None else mask)


def _is_scored(ids: Array, labels: Array | None) -> Array:
    """Labels are the ids themselves, as in transformers, or the ids that follow."""
    if labels is None:
        return np.ones(ids.shape, bool)
    if labels.shape == ids.shape:
        for own in (labels, np.roll(labels, 1, axis=1)):
            if ((own == ids) | (own == IGNORED))[:, 1:].all():
                return np.asarray(own != IGNORED)
    raise GenboundsError(
        f"A language model's labels must be its tokens, with {IGNORED} where none is to be scored. "
        "Leave them out to score all."
    )


def token_examples(x: Array, labels: Array | None) -> Examples:
    rows, (ids, mask) = as_token_rows(x), _ids_and_mask(x)
    is_scored = _is_scored(ids, labels)
    if mask is None:
        _check_unpadded(ids, is_scored)
    kept = np.ones(ids.shape, bool) if mask is None else mask
    y = _to_the_left(np.where(is_scored, ids.astype(np.int32), NO_TOKEN), kept)[:, 1:]
    if (is_empty := (y == NO_TOKEN).all(axis=1)).any():
        raise GenboundsError(f"Row {is_empty.argmax()} has no token to predict. Leave it out.")
    return Examples(rows, y)


def _check_unpadded(ids: Array, is_scored: Array) -> None:
    """Padding is easy to predict. On the left it also tells where a text ends, even unscored."""
    ends = ids[is_scored[:, -PADDING_RUN:].all(axis=1), -PADDING_RUN:]
    for runs in (ends, ids[:, 1 : PADDING_RUN + 1]):
        tokens = runs[(runs == runs[:, :1]).all(axis=1), 0]
        is_common = len(tokens) and np.bincount(tokens).max() > max(2, PADDED_SHARE * len(ids))
        if is_common and ids.shape[1] > 2 * PADDING_RUN:
            raise NotCovered(
                f"Many rows start or end with a run of the token {np.bincount(tokens).argmax()}, "
                f"which looks like padding. Pass a dict with {IDS} and {MASK}. If that token is "
                "text, give a mask of ones."
            )


def check_no_windows(examples: Examples, risk: Risk) -> None:
    """Rows may share their unscored tokens, unless each of them is to be a document."""
    are_documents = getattr(risk, "per", "") == "document" and examples.groups is None
    tokens = (examples.x if are_documents else examples.y).astype(np.int32)
    shared = min(BYTES_SHARED if tokens.max() < 256 else TOKENS_SHARED, tokens.shape[1] // 2)
    if are_windows([row[row != NO_TOKEN].tobytes() for row in tokens], shared, tokens.itemsize):
        raise NotCovered(
            "Most rows end in tokens that another row has too, as sliding windows do. Give the "
            f"shared tokens the label {IGNORED}, and either name each row's document in groups or "
            'use NextToken(per="token"). If the text itself repeats so much, pass repeats="draws".'
        )


def check_documents(model: Any, examples: Examples, risk: Risk) -> None:
    """Rows that were cut from joined documents are no independent ones."""
    end = getattr(getattr(model, "config", None), "eos_token_id", None)
    if not isinstance(risk, NextToken) or risk.per == "token" or examples.groups is not None:
        return
    is_inside = np.isin(examples.x[:, 1:-1], [] if end is None else end) & (
        examples.x[:, 2:] != NO_TOKEN
    )
    if count := int(is_inside.any(axis=1).sum()):
        raise NotCovered(
            f"{count:,} rows go on after an end-of-text token, so they seem to be cut from joined "
            'documents. Give one document a row, or use NextToken(per="token"). If each is one '
            "document, pass groups=range(n)."
        )
