"""Time an inner step of each Langevin optimiser beside a plain SGD step and its noise."""

import timing  # isort: skip
import numpy as np
import torch

from genbounds.core.arrays import Examples
from genbounds.networks.mlp import Mlp
from genbounds.networks.network import Network
from genbounds.training.recipe import Recipe
from genbounds.training.train import make_trainer

BATCH, STEPS = 128, 60
MODEL = Mlp(inputs=784, hidden=(600, 600), outputs=2, init="truncated_normal")
OPTIONS = {"sgd": {}, "sgld": {}, "entropy_sgd": {}, "entropy_sgld": {"tau": 245}}


def main():
    rng, weights = np.random.default_rng(0), MODEL.initial_weights(0)
    count = BATCH * STEPS
    sample = Examples(rng.random((count, 784), np.float32) / 4, rng.integers(2, size=count))

    def epoch(optimizer):
        recipe = Recipe(optimizer, "bounded_ce", batch_size=BATCH, options=OPTIONS[optimizer])
        trainer = make_trainer(Network(MODEL, weights), sample, recipe, "cpu")
        return lambda: trainer.run_epoch(np.arange(count), 0)

    def noise():
        for _ in range(STEPS):
            for array in weights.values():
                torch.randn(array.shape)

    drawing, sgd, *others = timing.side_by_side(noise, *map(epoch, OPTIONS))
    print(f"SGD step {sgd / STEPS * 1e3:.1f} ms, drawing the noise {drawing / STEPS * 1e3:.1f} ms")
    for name, time in zip(list(OPTIONS)[1:], others, strict=True):
        print(f"{name}: {time / STEPS * 1e3:.1f} ms, {time / (sgd + drawing):.2f}× their sum")


if __name__ == "__main__":
    main()
