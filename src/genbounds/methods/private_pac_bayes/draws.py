"""What a Langevin chain found around one set of trained weights."""

from dataclasses import dataclass

import numpy as np

from genbounds.certificates.method import Fit
from genbounds.core.arrays import Array
from genbounds.store.hdf5 import Entries, Stored


@dataclass(frozen=True)
class Draws:
    """Each network from the Gibbs posterior has an entry here. The KL is estimated from them."""

    loss: Array
    error: Array
    test_error: Array
    prior_loss: Array | None = None
    """These are the losses of networks from the prior, where there was no annealing."""
    work: Array | None = None
    """This is the work done in annealing, and its variance."""

    def arrays(self) -> dict[str, Array]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def finite(self) -> bool:
        return all(np.isfinite(array).all() for array in self.arrays().values())


@dataclass(frozen=True)
class GibbsRun(Fit):
    passes: int
    """Training took so many passes to reach the prior's mean."""
    tau: float
    draws: Draws | None
    """There are none if training diverged."""

    def entries(self) -> Entries:
        groups = {} if self.draws is None else {"draws": self.draws.arrays()}
        return Entries(groups, {"passes": self.passes, "tau": self.tau})

    @classmethod
    def read(cls, file: Stored) -> "GibbsRun":
        draws = Draws(**file.group("draws")) if "draws" in file else None
        return cls(file.attribute("passes"), file.attribute("tau"), draws)
