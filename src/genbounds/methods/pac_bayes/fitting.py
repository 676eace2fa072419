"""Fit a Gaussian posterior and choose its prior, by the fast path or through the module itself."""

import logging

import numpy as np

from genbounds.core.arrays import Weights
from genbounds.core.errors import NotCovered
from genbounds.core.progress import Progress
from genbounds.core.runtime import Runtime, State
from genbounds.methods.pac_bayes.chain_fitter import ChainFitter
from genbounds.methods.pac_bayes.fitter import PosteriorFitter
from genbounds.methods.pac_bayes.gaussian import best_prior
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.methods.pac_bayes.module_fitter import ModuleFitter
from genbounds.methods.pac_bayes.posterior import Posterior, StochasticModule, StochasticNetwork
from genbounds.networks.exporting import program_of
from genbounds.networks.inspection import stochastic_names
from genbounds.networks.layers import parameter_names
from genbounds.networks.network import Network
from genbounds.task.task import Task
from genbounds.training.optimizers import flatten_state, restore_state

log = logging.getLogger(__name__)


def _check_frozen(trained: Network, prior: Network) -> None:
    module = trained.module()
    for name in sorted({*dict(module.named_parameters())} - {*stochastic_names(module)}):
        if not np.array_equal(trained.weights[name], prior.weights[name]):
            raise NotCovered(
                f"{name} is frozen and differs from its initial value, so the KL is infinite. Set "
                "its requires_grad, or give the initial weights from which it never moved."
            )


def fit_posterior(method: PacBayes, task: Task, runtime: Runtime) -> Posterior:
    """Start at the trained weights, and use the examples that the prior has not seen."""
    trained = task.network
    # A split prior is the network that was trained on the first examples.
    prior = trained if task.seen else task.initial
    assert trained is not None
    assert prior is not None
    saved, centre, device = runtime.resume.load(), prior.weights, runtime.device
    fitter: PosteriorFitter
    if task.is_chain:
        layers, basis = trained.architecture.layers(), saved["basis"] if saved else None
        start = {name: trained.weights[name] for name in parameter_names(layers)}
        fitter = ChainFitter(start, centre, layers, task.unseen, method, device, basis, task.risk)
    else:
        _check_frozen(trained, prior)
        fitter = ModuleFitter(trained.weights, prior, task.unseen, method, device, task.risk)
    curve = _run_epochs(fitter, saved, method.epochs, task.seed, runtime)
    gaussian, inputs = fitter.gaussian(), task.provenance.inputs
    return Posterior(
        StochasticNetwork(layers, gaussian)
        if task.is_chain
        else StochasticModule(prior.architecture, centre, gaussian, program_of(prior)),
        prior=best_prior(gaussian, centre, method.shared_variance),
        shared_variance=method.shared_variance,
        seen=task.seen,
        curve=curve,
        prior_name="split" if task.seen or (inputs and inputs.trained_on) else "initialisation",
        template=prior,
    )


def _run_epochs(
    fitter: PosteriorFitter, saved: State | None, epochs: int, seed: int, runtime: Runtime
) -> Weights:
    label = f"{runtime.label}, posterior"
    curve: list[list[float]] = []
    if saved:
        fitter.posterior.restore(saved["parameters"])
        restore_state(fitter.optimizer, fitter.posterior.transposed_back(saved["optimizer"]))
        curve = saved["curve"]["rows"].tolist()
        log.info(f"{label}: resuming after epoch {len(curve)}")

    def state() -> State:
        return {
            "parameters": fitter.posterior.state(),
            "optimizer": fitter.posterior.transposed_back(flatten_state(fitter.optimizer)),
            "curve": {"rows": np.array(curve)},
            "basis": fitter.basis,
        }

    with Progress(label, len(curve), epochs) as progress:
        for epoch in range(len(curve), epochs):
            # The KL's weight depends on the error, for which 0.1 is a first guess.
            error = fitter.run_epoch(epoch, seed, curve[-1][0] if curve else 0.1)
            curve.append([error, fitter.kl()])
            progress.finished(epoch + 1, f"error {error:.4f}, KL {curve[-1][1]:,.0f}")
            runtime.resume.save_if_due(state)
    return dict(zip(("error", "kl"), np.array(curve).T, strict=True))
