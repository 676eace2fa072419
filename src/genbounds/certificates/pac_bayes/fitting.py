"""Fit a Gaussian posterior and choose its prior, by the fast path or through the module itself."""

import logging

import numpy as np

from genbounds.certificates.pac_bayes.axes import (
    principal_axes,
    rotated,
    rotated_back,
    rotated_inputs,
)
from genbounds.certificates.pac_bayes.fitter import ChainFitter, PosteriorFitter
from genbounds.certificates.pac_bayes.gaussian import best_prior
from genbounds.certificates.pac_bayes.module_fitter import ModuleFitter
from genbounds.certificates.pac_bayes.posterior import (
    Posterior,
    StochasticModule,
    StochasticNetwork,
)
from genbounds.certificates.pac_bayes.rotated_fitter import RotatedFitter
from genbounds.certificates.pac_bayes.settings import (
    MAX_PRINCIPAL_INPUTS,
    PosteriorSettings,
    Schedule,
)
from genbounds.core.arrays import Examples, Weights
from genbounds.core.errors import NotCovered
from genbounds.core.progress import Progress
from genbounds.core.runtime import ON_CPU, Runtime, State
from genbounds.networks.exporting import program_of
from genbounds.networks.facts import most_inputs
from genbounds.networks.inspection import stochastic_names
from genbounds.networks.layers import Dense, Layer, parameter_names
from genbounds.networks.network import Checkpoint, Network
from genbounds.training.optimizers import flatten_state, restore_state

log = logging.getLogger(__name__)

CURVE_COLUMNS = ("error", "kl")


def _covered_layers(checkpoint: Checkpoint, schedule: Schedule) -> list[Layer]:
    layers = checkpoint.network.architecture.layers()
    if schedule.axes == "principal" and not isinstance(layers[0], Dense):
        raise NotCovered("Principal axes are for a dense first layer. Use the axes weights.")
    turned = {"weights": [], "principal": layers[:1], "every_layer": layers}[schedule.axes]
    if most_inputs(turned) > MAX_PRINCIPAL_INPUTS:
        raise NotCovered(
            f"Principal axes take at most {MAX_PRINCIPAL_INPUTS:,} inputs. Use the axes weights."
        )
    return layers


def _check_module(trained: Network, prior: Network, schedule: Schedule) -> None:
    if schedule.axes != "weights":
        raise NotCovered("Principal axes are for ReLU chains. Use the axes weights.")
    module = trained.module()
    for name in sorted({*dict(module.named_parameters())} - {*stochastic_names(module)}):
        if not np.array_equal(trained.weights[name], prior.weights[name]):
            raise NotCovered(
                f"{name} is frozen and differs from its initial value, so the KL is infinite. Set "
                "its requires_grad, or give the initial weights from which it never moved."
            )


def fit_posterior(
    checkpoint: Checkpoint, sample: Examples, settings: PosteriorSettings, runtime: Runtime = ON_CPU
) -> Posterior:
    """Starts at the trained weights, and uses the examples that the prior has not seen."""
    trained, schedule, device = checkpoint.network, settings.schedule, runtime.device
    centre = trained.weights if settings.seen else checkpoint.initial
    examples = sample.take(slice(settings.seen, None))
    saved = runtime.resume.load()
    basis = saved["basis"] if saved else {}
    fitter: PosteriorFitter
    if settings.general:
        prior = trained.with_weights(centre)
        _check_module(trained, prior, schedule)
        fitter = ModuleFitter(trained.weights, prior, examples, schedule, device)
    else:
        layers = _covered_layers(checkpoint, schedule)
        start = {name: trained.weights[name] for name in parameter_names(layers)}
        if schedule.axes == "principal" and not saved:
            basis = {layers[0].weight_name: principal_axes(examples.x)}
        if schedule.axes == "every_layer":
            basis = dict(basis)
            fitter = RotatedFitter(start, centre, layers, examples, schedule, device, basis)
        else:
            ends = (rotated(start, basis), rotated(centre, basis))
            fitter = ChainFitter(*ends, layers, rotated_inputs(examples, basis), schedule, device)
    curve = _run_epochs(fitter, saved, basis, settings, runtime)
    if isinstance(fitter, RotatedFitter):
        gaussian = fitter.gaussian()
    else:
        gaussian = rotated_back(fitter.posterior.gaussian(), centre, basis)
    return Posterior(
        StochasticModule(trained.architecture, centre, gaussian, program_of(prior))
        if settings.general
        else StochasticNetwork(layers, gaussian),
        prior=best_prior(gaussian, centre, schedule.shared_variance),
        shared_variance=schedule.shared_variance,
        seen=settings.seen,
        curve=curve,
    )


def _run_epochs(
    fitter: PosteriorFitter,
    saved: State | None,
    basis: Weights,
    settings: PosteriorSettings,
    runtime: Runtime,
) -> Weights:
    label, epochs = f"{runtime.label}, posterior", settings.schedule.epochs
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
            "basis": basis,
        }

    with Progress(label, len(curve), epochs) as progress:
        for epoch in range(len(curve), epochs):
            error = fitter.run_epoch(epoch, settings.seed, curve[-1][0] if curve else 0.1)
            curve.append([error, fitter.kl()])
            progress.finished(epoch + 1, f"error {error:.4f}, KL {curve[-1][1]:,.0f}")
            runtime.resume.save_if_due(state)
    return dict(zip(CURVE_COLUMNS, np.array(curve).T, strict=True))
