"""Whether the scored inputs went into something that no bound pays for: training, or a scaling."""

import math
from collections.abc import Iterator
from functools import reduce

import numpy as np

from genbounds.certificates.binary_kl import LUCK_NATS
from genbounds.core.arrays import Array
from genbounds.core.lazy import blocks
from genbounds.core.repeats import Compact, Repeats, count_shared, first_occurrences, is_new
from genbounds.task.task import TrainedOn

PROBES, PAIRS, CLIP = 256, 8, 4
FEWEST_ROWS, DISTINCT = 20, 0.8
EXACT = 1e-3  # This is a share of the distance to the next row.


def _standardised(x: Array) -> Array:
    spread = x.std(axis=0)
    return np.asarray((x - x.mean(axis=0)) / np.where(spread > 0, spread, 1))


def shares_more_than_by_chance(scored: Array, seen: Array) -> bool:
    """Compare the shared rows with those of a random split, which separate draws would give.

    The room for chance is Hoeffding's bound over the sets of equal rows.
    """
    first = first_occurrences(seen, scored)
    sizes, share = np.bincount(first), len(scored) / len(first)
    sizes = sizes[sizes > 1].astype(float)
    expected = (sizes * share * (1 - share ** (sizes - 1))).sum()
    room = math.sqrt(((sizes - 1) ** 2).sum() * LUCK_NATS / 2)
    return bool((first[len(seen) :] < len(seen)).sum() > expected + room)


def shares_rows_in_other_units(scored: Array, seen: Array) -> bool:
    """Tell whether the sets share rows up to a shift and a scale of each feature.

    Standardising each set undoes those roughly, which makes a row's twin its nearest neighbour.
    The surest pairs are twins if standardising them alone makes them equal.
    """
    few, many = sorted((x[is_new(x)].reshape(-1, scored[0].size) for x in (scored, seen)), key=len)
    # Where many rows repeat they lie on a lattice, which matches itself when it is shifted.
    if len(few) < PAIRS or len(few) + len(many) < DISTINCT * (len(scored) + len(seen)):
        return False
    # Clipping keeps a feature that is seldom on from deciding the distances.
    near, far = (_standardised(x.astype(np.float32)).clip(-CLIP, CLIP) for x in (few, many))
    probes = np.argsort(np.linalg.norm(near, axis=1))[-PROBES:]  # Outliers have few neighbours.
    two = np.argpartition((far**2).sum(axis=1) - 2 * near[probes] @ far.T, 1, axis=1)[:, :2]
    nearest, second = np.linalg.norm(near[probes, None] - far[two], axis=2).T
    for sureness in (second - nearest, second / (nearest + 1e-12)):
        best = np.argsort(sureness)[-PAIRS:]
        own, twins = few[probes[best]].astype(float), many[two[best, 0]].astype(float)
        gaps = (_standardised(own) - _standardised(twins)) * near[probes[best]].std(axis=0)
        if (np.linalg.norm(gaps, axis=1) < EXACT * second[best]).all():
            return not np.array_equal(own.astype(np.float32), twins.astype(np.float32))
    return False


def signs_of_overlap(
    own: Compact, other: Compact, trained_on: TrainedOn, repeats: Repeats | None
) -> Iterator[str]:
    """Object if the scored inputs were taken from those that something was trained on."""
    (_, who, remedy, is_same_file, _), scored, seen = trained_on, own.exact, other.exact
    if shares_rows_in_other_units(own.features, other.features):
        yield (
            f"The {who} has seen scored examples, up to a shift and a scale of each feature. "
            f"{remedy} If they are chance repeats, give both in the same units."
        )
        return
    # Unless they are declared to be draws, the shared rows of a study count as errors.
    if (is_same_file and repeats != "draws") or not (shared := count_shared(scored, seen)):
        return
    is_lucky = not shares_more_than_by_chance(scored, seen)
    if repeats == "copies":
        is_explained = shared < len(scored)
    else:
        # Chance repeats would occur within the two parts as well.
        is_explained = is_lucky and bool(
            repeats or not (is_new(scored).all() and is_new(seen).all())
        )
    if not is_explained:
        remedy += " Remove any copies before you split."
        if is_lucky and not repeats:
            remedy += ' If they are separate draws, pass repeats="draws".'
        if shared < len(scored) and not repeats:
            remedy += ' With repeats="copies" they count as errors.'
        yield f"The {who} has seen {shared} of the scored examples. {remedy}"


def signs_of_standardising(*parts: Compact) -> Iterator[str]:
    """No draws have a mean of exactly 0 and a variance of exactly 1 in any feature. A balanced
    design of two levels has, and so it takes a feature with more levels."""
    if (n := sum(len(part.inputs) for part in parts)) < FEWEST_ROWS:
        return
    sums, squares = reduce(np.add, (part.moments for part in parts))
    # The variance may have been taken over n or over n − 1.
    is_standard = (np.abs(sums / n) < 1e-6) & (np.abs(squares - (n - 0.5)) < 0.5 + 1e-4 * n)
    if not len(columns := np.flatnonzero(is_standard)[:50]) or not len(parts[0].inputs):
        return
    values = np.vstack([k.reshape(len(k), -1)[:, columns] for k in blocks(parts[0].inputs)])
    if any(len(np.unique(column)) > 2 for column in values.T):
        yield (
            "The inputs were standardised by their own mean and variance, so each depends on all "
            "the others. Give them unscaled, or scaled by constants or by other examples."
        )
