"""Fit a Gaussian posterior and choose its prior, by the fast path or through the module itself."""

import logging
import math
from collections.abc import Callable

import numpy as np
import torch

from genbounds.certificates.binary_kl import kl_inverse
from genbounds.certificates.objectives import NOMINAL_NATS
from genbounds.core.arrays import Weights
from genbounds.core.errors import NotCovered
from genbounds.core.progress import Progress
from genbounds.core.runtime import Runtime, State
from genbounds.methods.pac_bayes.chain_fitter import ChainFitter
from genbounds.methods.pac_bayes.fitter import PosteriorFitter
from genbounds.methods.pac_bayes.gaussian import best_prior, grid_indices, grid_nats
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.methods.pac_bayes.module_fitter import ModuleFitter
from genbounds.methods.pac_bayes.module_sampler import prior_forward
from genbounds.methods.pac_bayes.posterior import Posterior, StochasticModule, StochasticNetwork
from genbounds.networks.exporting import program_of
from genbounds.networks.forward import Forward
from genbounds.networks.inspection import stochastic_names
from genbounds.networks.layers import parameter_names
from genbounds.networks.network import Network
from genbounds.task.task import Task
from genbounds.task.units import Units
from genbounds.training.optimizers import flatten_state, restore_state

log = logging.getLogger(__name__)

FIRST_ERROR = 0.1  # The KL's weight depends on the error, for which this is a first guess.
NATS_A_VARIANCE = 12  # A point of the grid costs about this much.
NEGLIGIBLE = 0.002  # A price of fewer nats for each example hardly moves a certificate.
PASSES = 2  # With its trials and its Monte Carlo, a fit takes over this many passes an epoch.
TRIAL_SHARE = 1 / 8  # A trial takes this share of the epochs.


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
    inputs = task.provenance.inputs
    is_split = bool(task.seen or (inputs and inputs.trained_on))
    if task.is_chain:
        names = parameter_names(layers := trained.architecture.layers())
    else:
        _check_frozen(trained, prior)
        names, uses = stochastic_names(prior.module()), PASSES * method.epochs * len(task.unseen.y)
        forward = prior_forward(prior, task.unseen.x, device, uses)
        if next(forward.module.parameters()).dtype != torch.float32:  # A fit needs no more.
            forward = Forward(forward.module.float(), forward.x)
    units = Units.of(task.risk, task.unseen)

    def fitter_for(schedule: PacBayes, basis: Weights | None = None) -> PosteriorFitter:
        if not task.is_chain:
            return ModuleFitter(trained.weights, centre, forward, units, schedule, device)
        start = {name: trained.weights[name] for name in names}
        return ChainFitter(start, centre, layers, task.unseen, schedule, device, basis, task.risk)

    n = units.effective_n()
    # Whether there is a choice must not depend on the data, or it would need paying for too.
    is_dear = is_split or NATS_A_VARIANCE * (len(names) - 1) > NEGLIGIBLE * task.unseen.draws
    has_choice = not method.shared_variance and len(names) > 1 and is_dear
    if has_choice and saved:
        is_shared = "log_variance 1" not in saved["parameters"]
        method = method.model_copy(update={"shared_variance": is_shared})
    elif has_choice:
        method = _by_trial(method, fitter_for, centre, n, task.seed)
    fitter = fitter_for(method, saved["basis"] if saved else None)
    curve = _run_epochs(fitter, saved, method.epochs, task.seed, runtime)
    gaussian = fitter.gaussian()
    return Posterior(
        StochasticNetwork(layers, gaussian)
        if task.is_chain
        else StochasticModule(
            prior.architecture,
            centre,
            gaussian,
            program_of(prior),
            {device: forward} if forward.body else {},
        ),
        prior=best_prior(gaussian, centre, method.shared_variance),
        shared_variance=method.shared_variance,
        seen=task.seen,
        curve=curve,
        prior_name="split" if is_split else "initialisation",
        template=prior,
        variance_choices=1 + has_choice,
    )


def _by_trial(
    method: PacBayes,
    fitter_for: Callable[[PacBayes], PosteriorFitter],
    centre: Weights,
    n: int,
    seed: int,
) -> PacBayes:
    """Fit briefly with one prior variance and with one for each array, and take the better."""

    def rough_bound(is_shared: bool) -> float:
        epochs, error = math.ceil(TRIAL_SHARE * method.epochs), FIRST_ERROR
        fitter = fitter_for(
            method.model_copy(update={"shared_variance": is_shared, "epochs": epochs})
        )
        for epoch in range(epochs):
            error = fitter.run_epoch(epoch, seed, error)
        prior = best_prior(fitter.gaussian(), centre, is_shared)
        nats = fitter.kl() + grid_nats(grid_indices(prior, is_shared)) + NOMINAL_NATS
        return kl_inverse(min(max(error, 0), 1), nats / n)

    return method.model_copy(update={"shared_variance": min((False, True), key=rough_bound)})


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
            error = fitter.run_epoch(epoch, seed, curve[-1][0] if curve else FIRST_ERROR)
            curve.append([error, fitter.kl()])
            progress.finished(epoch + 1, f"error {error:.4f}, KL {curve[-1][1]:,.0f}")
            runtime.resume.save_if_due(state)
    return dict(zip(("error", "kl"), np.array(curve).T, strict=True))
