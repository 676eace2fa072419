"""What a Langevin chain found around one set of trained weights."""

from dataclasses import dataclass

import numpy as np

from genbounds.core.arrays import Array


@dataclass(frozen=True)
class Draws:
    """An entry for each network from the Gibbs posterior, and what its KL is estimated from."""

    loss: Array
    error: Array
    test_error: Array
    prior_loss: Array | None = None
    """Of networks from the prior, where there was no annealing."""
    work: Array | None = None
    """Of the annealing, and its variance."""

    def arrays(self) -> dict[str, Array]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def finite(self) -> bool:
        return all(np.isfinite(array).all() for array in self.arrays().values())


@dataclass(frozen=True)
class GibbsRun:
    passes: int
    """Of training, until the weights that are the prior's mean."""
    tau: float
    draws: Draws | None
    """None if training diverged."""
