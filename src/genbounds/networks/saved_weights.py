"""Use a file of weights as the start of training, or as its result. Planning loads no torch."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genbounds.core.arrays import Weights
from genbounds.core.errors import GenboundsError
from genbounds.networks.network import Architecture, Checkpoint, Network, Status, barely_moved


@dataclass(frozen=True)
class WeightsFile:
    path: str
    partial: bool = False
    """If so, the file may lack some of the model's weights."""
    state: str = ""
    """This names the set of weights to take, where the file has several."""

    def weights_for(self, drawn: Network) -> Weights:
        from genbounds.networks.weight_names import weights_from

        return weights_from(Path(self.path), drawn, self.partial, self.state)

    def checkpoint(self, architecture: Architecture, initial: Weights) -> Checkpoint:
        final = self.weights_for(Network(architecture, architecture.initial_weights(0)))
        names = architecture.parameter_names()
        if initial and barely_moved(final, initial, names):
            raise GenboundsError(
                f"{self.path} equals its initial weights, up to rounding, so they are no prior. "
                "state_dict() shares its memory with the model, so save them before training."
            )
        finite = all(np.isfinite(final[name]).all() for name in names)
        status: Status = "converged" if finite else "diverged"
        return Checkpoint(Network(architecture, final), initial, status, trainer="elsewhere")
