"""A lead that rounding could undo is a tie, and a tie is an error.

On discrete data, a tie in exact arithmetic can hold for many inputs at once, and its rounding can
differ between a batch and a single input.
"""

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.margins import margins

TIE = 1e-5  # This is a share of the logits' size.
UNDECIDED = -1


def _sizes(logits: Array) -> Array:
    return np.asarray(np.abs(np.nan_to_num(logits, posinf=0, neginf=0)).max(axis=1), float)


def usual_size(logits: Array) -> float:
    return float(np.median(_sizes(logits)))


def sure_margins(logits: Array, y: Array, usual: float) -> Array:
    return np.asarray(margins(logits, y) - TIE * (_sizes(logits) + usual))


def handicapped(logits: Array, y: Array, usual: float | None = None) -> Array:
    """Lower the true class's logit by the width of a tie, so that a risk counts near ties."""
    width = TIE * (_sizes(logits) + (usual_size(logits) if usual is None else usual))
    lowered = (
        np.hstack([0 * width[:, None], logits]) if logits.shape[1] == 1 else logits.astype(float)
    )
    lowered[np.arange(len(y)), y] -= width
    return lowered


def decisions(logits: Array) -> Array:
    """Return each row's class. A tie or a NaN gives UNDECIDED, which is right for no label."""
    leading = (logits[:, 0] > 0).astype(int) if logits.shape[1] == 1 else logits.argmax(axis=1)
    return np.where(sure_margins(logits, leading, usual_size(logits)) > 0, leading, UNDECIDED)
