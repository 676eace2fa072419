"""Time a posterior's step beside a weight-sampling loop, and the methods of Monte Carlo.

The networks are 784-600-1 and LeNet-5. Times depend only on the data's zeros, so it is random.
"""

import timing  # isort: skip
import argparse

import numpy as np
import torch
from torch.distributions import Normal, kl_divergence
from torch.func import functional_call
from torch.nn import functional

from genbounds.core.arrays import Examples
from genbounds.core.runtime import Runtime
from genbounds.methods.pac_bayes.chain_fitter import ChainFitter
from genbounds.methods.pac_bayes.method import MC_BATCH, PacBayes
from genbounds.methods.pac_bayes.module_fitter import ModuleFitter
from genbounds.methods.pac_bayes.module_sampler import prior_forward
from genbounds.methods.pac_bayes.monte_carlo import estimate_error
from genbounds.methods.pac_bayes.posterior import StochasticModule, StochasticNetwork
from genbounds.networks.image_models import LeNet
from genbounds.networks.mlp import Mlp
from genbounds.networks.network import Network
from genbounds.task.risks import ERROR
from genbounds.task.units import Units
from genbounds.training.losses import loss_function

N, STEPS = 5000, 20
INK = np.pad(np.full((20, 20), 0.375), 4).ravel()  # as in MNIST: 19% of the pixels, in the middle
DENSE = Mlp(inputs=784, hidden=(600,), outputs=1, init="truncated_normal")
LENET = LeNet(inputs=784, outputs=10)
SCHEDULE = PacBayes(lr=1e-3)


class WeightSampling:
    """Bayes by Backprop, as usually written: one network a batch, and autograd through the KL."""

    def __init__(self, model, examples, device):
        start, centre = (Network(model, model.initial_weights(k)).module(device) for k in (1, 0))
        self.module, self.means = start, dict(start.named_parameters())
        self.rhos = {k: torch.full_like(v, -3.5).requires_grad_() for k, v in self.means.items()}
        self.priors = {k: Normal(v.detach(), 0.03, False) for k, v in centre.named_parameters()}
        self.optimizer = torch.optim.SGD([*self.means.values(), *self.rhos.values()], 1e-3, 0.9)
        self.x = torch.tensor(examples.x, device=device).view(-1, *model.input_shape)
        self.y = torch.tensor(examples.y, device=device)
        self.loss = loss_function("logistic" if model.outputs == 1 else "softmax_ce", 0)

    def posteriors(self):
        return {
            k: Normal(v, functional.softplus(self.rhos[k]), False) for k, v in self.means.items()
        }

    def logits(self, posteriors, rows):
        drawn = {name: posterior.rsample() for name, posterior in posteriors.items()}
        return functional_call(self.module, drawn, self.x[rows])

    def step(self, rows):
        self.optimizer.zero_grad()
        posteriors = self.posteriors()
        kl = sum(kl_divergence(posteriors[name], self.priors[name]).sum() for name in posteriors)
        (self.loss(self.logits(posteriors, rows), self.y[rows]) + (kl / (2 * N)).sqrt()).backward()
        self.optimizer.step()

    @torch.no_grad()
    def errors(self):
        posteriors, batches = self.posteriors(), torch.arange(N).split(MC_BATCH)
        return sum((self.logits(posteriors, k).argmax(1) != self.y[k]).sum() for k in batches)


def compare_steps(name, fitter, usual, device):
    for batch_size in (250, 100):
        batches = torch.randperm(N, device=device).split(batch_size)[:STEPS]
        theirs, ours = timing.side_by_side(
            lambda batches=batches: [usual.step(rows) for rows in batches],
            lambda batches=batches: [fitter.step(rows, 1 / N) for rows in batches],
            wait=timing.waiting_for(device),
        )
        print(
            f"| {name} | {batch_size} | {theirs / STEPS * 1e3:.1f} | {ours / STEPS * 1e3:.1f} "
            f"| {theirs / ours:.2f}× |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    device, rng = parser.parse_args().device, np.random.default_rng(0)
    examples = Examples(rng.random((N, 784), np.float32) / 4, rng.integers(2, size=N))
    ends = (DENSE.initial_weights(1), DENSE.initial_weights(0), DENSE.layers())
    chain = ChainFitter(*ends, examples, SCHEDULE, device)
    digits = Examples(examples.x * (rng.random((N, 784)) < INK), examples.y)
    skipping = ChainFitter(*ends, digits, SCHEDULE, device)
    rotated = ChainFitter(*ends, examples, PacBayes(lr=1e-3, axes="every_layer"), device)
    prior = Network(LENET, LENET.initial_weights(0))
    forward, units = prior_forward(prior, examples.x, device, 0), Units.of(ERROR, examples)
    module = ModuleFitter(LENET.initial_weights(1), prior.weights, forward, units, SCHEDULE, device)
    usual_dense, usual_lenet = (WeightSampling(model, examples, device) for model in (DENSE, LENET))

    print("| Step | Batch | Plain, ms | genbounds, ms | Ratio |\n|---|---|---|---|---|")
    compare_steps("784-600-1, with zeros like MNIST's", skipping, usual_dense, device)
    compare_steps("784-600-1, with no zeros", chain, usual_dense, device)
    compare_steps("784-600-1, `axes: every_layer`", rotated, usual_dense, device)
    compare_steps("LeNet-5", module, usual_lenet, device)

    dense, runtime = StochasticNetwork(DENSE.layers(), chain.posterior.gaussian()), Runtime(device)
    lenet = StochasticModule(LENET, prior.weights, module.posterior.gaussian())
    cheap, whole, theirs, ours = timing.side_by_side(
        lambda: estimate_error(dense, examples, "per_example", N, runtime=runtime),
        lambda: estimate_error(dense, examples, "whole_network", 1, runtime=runtime),
        lambda: int(usual_lenet.errors()),
        lambda: estimate_error(lenet, examples, draws=N // MC_BATCH, runtime=runtime),
    )
    print(
        f"\nA draw on {N:,} examples, by whole networks over by example: {N * whole / cheap:,.0f}×"
    )
    print(
        f"A pass of Monte Carlo for LeNet-5, the plain loop's time over ours: {theirs / ours:.2f}×"
    )


if __name__ == "__main__":
    main()
