"""A network that goes on training in each round, on the picks."""

import platform
import sys
from pathlib import Path

import numpy as np

from genbounds.certificates.pick_to_learn.settings import RoundTraining
from genbounds.core.arrays import Examples, Predictor
from genbounds.core.streams import stream, torch_seed
from genbounds.networks.network import Network
from genbounds.training.train import make_trainer


def arithmetic() -> dict[str, str | int]:
    """What decides the last bits of training, which its many steps magnify."""
    import torch

    lines = Path("/proc/cpuinfo").read_text().splitlines() if sys.platform == "linux" else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return {
        "processor": names[0] if names else platform.machine(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "libraries": f"torch {torch.__version__}, numpy {np.__version__}",
        "threads": torch.get_num_threads(),
    }


class NetworkLearner:
    def __init__(self, initial: Network, training: RoundTraining, seed: int) -> None:
        self._architecture, self._training, self._seed = initial.architecture, training, seed
        self.weights = initial.weights

    def learn(self, picks: Examples) -> Predictor:
        """With a new optimiser, and the whole schedule of rates."""
        recipe, epochs, count = self._training.recipe, self._training.epochs, len(picks.y)
        trainer = make_trainer(Network(self._architecture, self.weights), picks, recipe, "cpu")
        for epoch in range(1, epochs + 1):
            purpose = (self._seed, "learn picks", count, epoch)
            order = stream(*purpose).permutation(count)
            trainer.run_epoch(order, torch_seed(*purpose), recipe.rate(epoch, epochs))
        self.weights = trainer.weights()
        return self.predictor(picks)

    def predictor(self, picks: Examples) -> Predictor:
        return Network(self._architecture, self.weights).predictor()
