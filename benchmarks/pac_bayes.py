"""Time both Monte Carlo methods, and the posterior's step beside a weight-sampling loop.

The network is 784-600-1 and n = 55,000. Times do not depend on the data, so it is random.
"""

import timing  # isort: skip
import numpy as np
import torch
from torch.nn import functional

from genbounds.certificates.pac_bayes.fitter import ChainFitter
from genbounds.certificates.pac_bayes.monte_carlo import estimate_error
from genbounds.certificates.pac_bayes.posterior import StochasticNetwork
from genbounds.certificates.pac_bayes.settings import Schedule
from genbounds.core.arrays import Examples
from genbounds.networks.mlp import Mlp

N, BATCH, STEPS = 55_000, 250, 20
PASSES = 3
DRAWS = PASSES * N  # the width of the interval depends on this alone
MODEL = Mlp(inputs=784, hidden=(600,), outputs=1, init="truncated_normal")
LAYERS = MODEL.layers()


def weight_sampling_step(start, centre, x, y):
    """Bayes by Backprop, as usually written: one network a batch, and autograd through the KL."""
    means = {name: torch.tensor(array, requires_grad=True) for name, array in start.items()}
    rhos = {name: torch.full(a.shape, -3.5, requires_grad=True) for name, a in start.items()}
    priors = {
        n: torch.distributions.Normal(torch.tensor(a), 0.03, False) for n, a in centre.items()
    }
    optimizer = torch.optim.SGD([*means.values(), *rhos.values()], 1e-3, momentum=0.9)

    def step(rows):
        optimizer.zero_grad()
        drawn, kl = {}, 0
        for name, mean in means.items():
            posterior = torch.distributions.Normal(mean, functional.softplus(rhos[name]), False)
            drawn[name] = posterior.rsample()
            kl = kl + torch.distributions.kl_divergence(posterior, priors[name]).sum()
        hidden = functional.linear(x[rows], drawn["0.weight"], drawn["0.bias"]).relu()
        logits = functional.linear(hidden, drawn["2.weight"], drawn["2.bias"])[:, 0]
        loss = functional.binary_cross_entropy_with_logits(logits, y[rows])
        (loss + (kl / (2 * N)).sqrt()).backward()
        optimizer.step()

    return step


def main():
    rng = np.random.default_rng(0)
    examples = Examples(rng.random((N, 784), np.float32) / 4, rng.integers(2, size=N))
    start, centre = MODEL.initial_weights(1), MODEL.initial_weights(0)
    fitter = ChainFitter(start, centre, LAYERS, examples, Schedule(lr=1e-3), "cpu")
    network = StochasticNetwork(LAYERS, fitter.posterior.gaussian())

    cheap, whole = timing.side_by_side(
        lambda: estimate_error(network, examples, "per_example", N),
        lambda: estimate_error(network, examples, "whole_network", 2),
    )
    cheap, whole = cheap * PASSES, whole / 2 * DRAWS
    print(f"Time to {DRAWS:,} independent draws, from the measured time of a pass:")
    print(f"  per example {cheap:.1f} s; whole networks {whole / 3600:.1f} h (extrapolated)")
    print(f"  ratio {whole / cheap:,.0f}×")

    usual = weight_sampling_step(
        start, centre, torch.tensor(examples.x), torch.tensor(examples.y).float()
    )
    for batch_size in (BATCH, 100):
        batches = torch.randperm(N).split(batch_size)[:STEPS]
        theirs, ours = timing.side_by_side(
            lambda batches=batches: [usual(rows) for rows in batches],
            lambda batches=batches: [fitter.step(rows, 1 / N) for rows in batches],
        )
        print(
            f"A step at batch {batch_size}: weight sampling {theirs / STEPS * 1e3:.1f} ms, "
            f"genbounds {ours / STEPS * 1e3:.1f} ms, ratio {theirs / ours:.2f}×"
        )


if __name__ == "__main__":
    main()
