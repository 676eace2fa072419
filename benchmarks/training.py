"""Time each training path beside a plain torch loop, in one run.

.venv/bin/python benchmarks/training.py                # one CPU thread each
.venv/bin/python benchmarks/training.py --device cuda  # both on the same GPU
"""

import timing  # isort: skip
import argparse
import itertools

import numpy as np
import torch

from genbounds.core.arrays import Examples
from genbounds.data.synthetic import Hyperspheres
from genbounds.networks.mlp import Mlp
from genbounds.networks.network import Network
from genbounds.training.recipe import Recipe
from genbounds.training.train import make_trainer, training_path

# widths, biases, batch size, learning rate, steps timed in the plain loop and in ours
CASES = [
    ([100, 1000, 2], True, 1, 0.2, 1024, 16384),
    ([500, 10000, 2], True, 64, 0.5, 16, 32),
    ([784, *[1024] * 5, 10], False, 1, 0.1, 64, 1024),
]


def examples(widths, count):
    rng = np.random.default_rng(0)
    if widths[-1] == 2:
        return Hyperspheres(dim=widths[0], radii=(1.0, 1.2)).draw(count, rng)
    # Like MNIST: a fifth of the pixels are lit, and each class has its own pattern.
    y = rng.integers(10, size=count)
    patterns = rng.random((10, widths[0])) * 0.4
    return Examples((rng.random((count, widths[0])) < patterns[y]).astype(np.float32), y)


def plain_loop(network, sample, recipe, device):
    """What one would write by hand, with the data already on the device."""
    module = network.module(device)
    optimizer = torch.optim.SGD(module.parameters(), recipe.lr)
    x = torch.tensor(sample.x, device=device)
    targets = torch.eye(network.architecture.outputs)[sample.y].to(device)

    def run(steps):
        for step in range(steps):
            rows = slice(step * recipe.batch_size, (step + 1) * recipe.batch_size)
            optimizer.zero_grad()
            logits = module(x[rows])
            torch.nn.functional.binary_cross_entropy_with_logits(logits, targets[rows]).backward()
            optimizer.step()

    return run


def product_rate(device, size=2048):
    """Operations a second in a large float32 product, by the faster of NumPy and torch."""
    square = torch.rand(size, size, device=device)
    operands = [square, square.numpy()] if device == "cpu" else [square]
    products = [lambda a=a: a @ a for a in operands]
    return 2 * size**3 / min(timing.side_by_side(*products, wait=timing.waiting_for(device)))


def operations(widths, batch_size):
    """Of one dense step: forward, weight gradient and, past the first layer, input gradient."""
    sizes = [a * b for a, b in itertools.pairwise(widths)]
    return batch_size * (4 * sizes[0] + 6 * sum(sizes[1:]))


def compare(case, device, rate):
    widths, bias, batch_size, lr, plain_steps, our_steps = case
    model = Mlp(inputs=widths[0], hidden=tuple(widths[1:-1]), outputs=widths[-1], bias=bias)
    recipe = Recipe(lr=lr, batch_size=batch_size)
    sample = examples(widths, our_steps * batch_size)
    network = Network(model, model.initial_weights(0))
    plain = plain_loop(network, sample, recipe, device)
    trainer = make_trainer(network, sample, recipe, device)
    order = np.arange(len(sample.y))
    theirs, ours = timing.side_by_side(
        lambda: plain(plain_steps),
        lambda: trainer.run_epoch(order, 0),
        wait=timing.waiting_for(device),
    )
    theirs, ours = theirs / plain_steps, ours / our_steps
    share = operations(widths, batch_size) / ours / rate
    print(
        f"| {'-'.join(map(str, widths))} | {batch_size} | {training_path(model, recipe, device)} "
        f"| {theirs * 1e6:,.0f} | {ours * 1e6:,.1f} | {theirs / ours:.1f}× | {share:.0%} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    device = parser.parse_args().device
    if device == "cuda" and not torch.cuda.is_available():
        parser.error("torch sees no GPU here; leave out --device to time the CPU")
    rate = product_rate(device)
    print(f"Matrix product on {device}: {rate / 1e9:.0f} GFLOP/s\n")
    print("| Network | Batch | Path | Plain, µs | genbounds, µs | Ratio | Share of product rate |")
    print("|---|---|---|---|---|---|---|")
    for case in CASES:
        compare(case, device, rate)


if __name__ == "__main__":
    main()
