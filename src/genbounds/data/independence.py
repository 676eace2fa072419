"""Try out a user's distribution, and look for signs that its rows are not independent draws."""

from dataclasses import dataclass

import numpy as np

from genbounds.core.arrays import Array, Shape
from genbounds.core.errors import GenboundsError
from genbounds.core.streams import stream
from genbounds.data.own_distribution import OwnDistribution

CALLS, ROWS, MAX_FEATURES = 40, 60, 50
MAX_TIED = 0.9  # With more ties than this, the chi-squared law is too rough.
UNLIKELY, FIXED = 1e-10, 1e-3


@dataclass(frozen=True)
class DistributionFacts:
    shape: Shape
    classes: int
    """There are none where the labels are real targets."""
    dtype: str
    """If the inputs are whole numbers, they have this type."""


def _check_alike(name: str, what: str, calls: Array) -> None:
    """Independent rows vary between calls exactly as within one, which Kruskal and Wallis test."""
    from scipy import stats  # It is slow to import, and planning reads this module.

    if np.unique(calls, return_counts=True)[1].max() > MAX_TIED * calls.size:
        return
    p_value = stats.kruskal(*calls).pvalue
    if p_value < UNLIKELY:
        raise GenboundsError(
            f"the distribution of {what} changes between calls of {name}, so training and test "
            "data would differ. Fix what defines the task, such as class centres, by a constant "
            "seed, and draw only the examples from rng."
        )
    # Ranks blur a mean that is exactly fixed, so that is looked for too.
    if p_value > 1 - UNLIKELY or calls.mean(axis=1).std() < FIXED * calls.std():
        raise GenboundsError(
            f"each call of {name} gives nearly the same mean of {what}, so its rows are not "
            "independent. Draw every example by itself from rng: use no fixed seed, no equal class "
            "counts, no grid, and no scaling by the sample's own mean."
        )


def tried(distribution: OwnDistribution) -> DistributionFacts:
    """Draw from streams that no training or test set uses."""
    first = distribution.as_drawn(ROWS, stream(0, "trial"))
    name, shaped = distribution.object, distribution.planned(shape=first.shape)
    calls = [shaped.draw(ROWS, stream(0, "trial", call)) for call in range(CALLS)]
    if not all(map(np.array_equal, calls[0], shaped.draw(ROWS, stream(0, "trial", 0)))):
        raise GenboundsError(
            f"{name} gives other examples for the same rng, so no run could be repeated. Draw all "
            "random numbers from rng."
        )
    x, y = np.stack([call.flat for call in calls]), np.stack([call.y for call in calls])
    _check_alike(name, "the labels", y)
    for feature in range(0, x.shape[2], -(-x.shape[2] // MAX_FEATURES)):
        _check_alike(name, f"feature {feature}", x[:, :, feature])
    classes = 0 if distribution.targets else distribution.classes or max(2, int(y.max()) + 1)
    dtype = first.x.dtype.name if first.x.dtype.kind in "iu" else ""
    return DistributionFacts(first.shape, classes, dtype)
