"""Losses and errors of draws from the prior around trained weights and its Gibbs posterior."""

import numpy as np
import torch

from genbounds.core.arrays import Examples, Weights
from genbounds.core.margins import error_rate, margins
from genbounds.core.progress import Progress
from genbounds.core.runtime import Runtime, State
from genbounds.core.streams import torch_seed
from genbounds.core.torch_state import seed_torch
from genbounds.methods.private_pac_bayes.draws import Draws, GibbsRun
from genbounds.methods.private_pac_bayes.langevin import Chain, GibbsSampler, mobility_along
from genbounds.methods.private_pac_bayes.method import PrivatePacBayes
from genbounds.networks.axes import principal_axes, rotated, rotated_inputs
from genbounds.networks.calling import call
from genbounds.networks.inputs import as_input, rows_of
from genbounds.networks.modules import predict
from genbounds.networks.network import Network
from genbounds.task.task import Task
from genbounds.training.losses import bounded_cross_entropy

STEPS_AT_ONCE = 500
BURN_IN = 5  # This is in units of the thinning.


class _Objective:
    """It gives the bounded loss and the errors of a module whose weights the chain moves."""

    def __init__(
        self, network: Network, task: Task, basis: Weights, method: PrivatePacBayes, device: str
    ) -> None:
        assert method.loss_bound is not None
        self.module = network.with_weights(rotated(network.weights, basis)).module(device).eval()
        sample, test = task.train, task.test
        shape = (-1, *network.architecture.input_shape)
        inputs = rotated_inputs(sample, basis).x.reshape(shape)
        self.x = as_input(self.module, inputs)
        self._scored = inputs if inputs.dtype.names else self.x
        self._y, self._labels = torch.tensor(sample.y, device=device), sample.y
        self._test = Examples(rotated_inputs(test, basis).x.reshape(shape), test.y)
        self._batch_size, self._bound = task.auxiliary.batch_size, method.loss_bound
        self._drop_activation = task.auxiliary.drop_activation

    def batch_loss(self) -> torch.Tensor:
        rows = torch.randint(len(self._y), (self._batch_size,), device=self._y.device)
        logits = call(
            self.module, rows_of(self.x, rows), drop_activation=self._drop_activation
        ).logits
        return bounded_cross_entropy(logits, self._y[rows], self._bound)

    def loss_and_error(self) -> tuple[float, float]:
        logits, labels = predict(self.module, self._scored, self._drop_activation), self._labels
        loss = bounded_cross_entropy(
            torch.tensor(logits).double(), torch.tensor(labels), self._bound
        )
        return float(loss), error_rate(margins(logits, labels))

    def test_error(self) -> float:
        return error_rate(
            margins(predict(self.module, self._test.x, self._drop_activation), self._test.y)
        )


def sample_gibbs(method: PrivatePacBayes, task: Task, runtime: Runtime) -> GibbsRun:
    network, training, tau = task.network, task.auxiliary, method.tau
    assert network is not None
    assert tau is not None
    if task.diverged:
        return GibbsRun(training.passes, tau, None)
    saved = runtime.resume.load()
    basis = saved["basis"] if saved else {}
    if method.axes == "principal" and not saved:
        basis = {network.architecture.layers()[0].weight_name: principal_axes(task.train.x)}
    objective = _Objective(network, task, basis, method, runtime.device)
    steps = (method.step_size, method.momentum, method.annealing_steps or 0)
    chain, seed = (
        Chain(tau, training.deviation, *steps),
        torch_seed(task.seed, "gibbs", training.passes),
    )
    draws = _run_chain(objective, chain, basis, saved, method, seed, runtime)
    return GibbsRun(training.passes, tau, draws)


def _run_chain(
    objective: _Objective,
    chain: Chain,
    basis: Weights,
    saved: State | None,
    settings: PrivatePacBayes,
    seed: int,
    runtime: Runtime,
) -> Draws:
    thinning = settings.thinning
    torch.set_flush_denormal(True)  # The gradients of sure examples would slow every product.
    mobilities = [
        mobility_along(objective.x) if name in basis else parameter.new_ones(())
        for name, parameter in objective.module.named_parameters()
    ]
    sampler = GibbsSampler(list(objective.module.parameters()), chain, mobilities)
    prior_losses: list[float] = []
    visited: list[tuple[float, float, float]] = []
    if saved:
        sampler.restore(saved["chain"])
        prior_losses, visited = (saved["draws"][name].tolist() for name in ("prior", "visited"))
    else:
        seed_torch(seed)
        for _ in range(0 if chain.annealing_steps else settings.prior_draws):
            sampler.draw_from_prior()
            prior_losses.append(objective.loss_and_error()[0])
        sampler.draw_from_prior()

    def state() -> State:
        draws = {"prior": np.array(prior_losses), "visited": np.array(visited)}
        return {"chain": sampler.state(), "draws": draws, "basis": basis}

    first = chain.annealing_steps + (BURN_IN + 1) * thinning
    samples = range(first, first + settings.samples * thinning, thinning)
    stops = [*range(STEPS_AT_ONCE, first, STEPS_AT_ONCE), *samples]
    done = sum(stop <= sampler.steps for stop in stops)
    with Progress(f"{runtime.label}, Langevin chain", done, len(stops), "block") as progress:
        for number, stop in enumerate(stops[done:], start=done + 1):
            seed_torch(seed + number)
            sampler.advance(objective.batch_loss, stop - sampler.steps)
            if stop in samples:
                visited.append((*objective.loss_and_error(), objective.test_error()))
            progress.finished(number, f"step {stop:,} of {stops[-1]:,}")
            runtime.resume.save_if_due(state)
    loss, error, test_error = np.array(visited).T
    if chain.annealing_steps:
        return Draws(loss, error, test_error, work=np.array(sampler.work))
    return Draws(loss, error, test_error, prior_loss=np.array(prior_losses))
