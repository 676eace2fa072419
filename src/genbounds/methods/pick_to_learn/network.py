"""A network that goes on training in each round, on the picks."""

import platform
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from genbounds.core.arrays import Examples, Predictor, Row, Weights
from genbounds.core.streams import stream, torch_seed
from genbounds.core.usercode import UserObject
from genbounds.methods.pick_to_learn.picking import Learner
from genbounds.networks.network import Network
from genbounds.store.graph import graph_entries, graph_of
from genbounds.store.hdf5 import Entries
from genbounds.training.recipe import Recipe
from genbounds.training.train import make_trainer


def arithmetic() -> dict[str, str | int]:
    """Name what decides the last bits of training, which its many steps magnify."""
    import torch

    lines = Path("/proc/cpuinfo").read_text().splitlines() if sys.platform == "linux" else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return {
        "processor": names[0] if names else platform.machine(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "libraries": f"torch {torch.__version__}, numpy {np.__version__}",
        "threads": torch.get_num_threads(),
    }


class NetworkLearner(Learner):
    def __init__(self, initial: Network, recipe: Recipe, epochs: int, seed: int) -> None:
        self._initial, self._recipe, self._epochs, self._seed = initial, recipe, epochs, seed
        self.weights = initial.weights

    def learn(self, picks: Examples) -> Predictor:
        """Each round has a new optimiser, and runs through the whole schedule of rates."""
        recipe, epochs, count = self._recipe, self._epochs, len(picks.y)
        trainer = make_trainer(self._initial.with_weights(self.weights), picks, recipe, "cpu")
        for epoch in range(1, epochs + 1):
            purpose = (self._seed, "learn picks", count, epoch)
            order = stream(*purpose).permutation(count)
            trainer.run_epoch(order, torch_seed(*purpose), recipe.rate(epoch, epochs))
        return self.restored(trainer.weights(), picks)

    def restored(self, kept: Weights, picks: Examples) -> Predictor:
        self.weights = kept
        return self._initial.with_weights(kept).predictor()

    def entries(self) -> Entries:
        graph = graph_entries(graph_of(self._initial.with_weights(self.weights)))
        return graph | Entries({"final": self.weights}, {"arithmetic": arithmetic()})


def network_learner(settings: Row, initial: Network, own: UserObject | None) -> NetworkLearner:
    """Build the learner from a job's settings. A user's optimiser comes apart from those."""
    training = settings["training"]
    recipe = replace(msgspec.convert(training["recipe"], Recipe), own_optimizer=own)
    return NetworkLearner(initial, recipe, training["epochs"], settings["rule"]["seed"])
