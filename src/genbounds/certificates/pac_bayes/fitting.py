"""Optimise a Gaussian posterior, and the variances of its prior."""

import logging
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from genbounds.certificates.pac_bayes.axes import (
    principal_axes,
    rotated,
    rotated_back,
    rotated_inputs,
)
from genbounds.certificates.pac_bayes.gaussian import best_prior
from genbounds.certificates.pac_bayes.objectives import kl_weight
from genbounds.certificates.pac_bayes.posterior import Posterior, StochasticNetwork
from genbounds.certificates.pac_bayes.settings import (
    MAX_PRINCIPAL_INPUTS,
    PosteriorSettings,
    Schedule,
)
from genbounds.certificates.pac_bayes.stochastic import error_probability, log_loss, output_moments
from genbounds.certificates.pac_bayes.whitened import WhitenedPosterior
from genbounds.core.arrays import Examples, Weights
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.progress import Progress
from genbounds.core.runtime import ON_CPU, Runtime, State
from genbounds.core.streams import stream, torch_seed
from genbounds.networks.layers import Dense, Layer, parameter_names
from genbounds.networks.network import Checkpoint
from genbounds.training.optimizers import flatten_state, restore_state

log = logging.getLogger(__name__)

STEPS_BETWEEN_WEIGHINGS = 32  # the KL's weight changes slowly, and finding it waits for the device
MIN_STEPS = 32  # in an epoch, if the batch size is left open
WARM_UP = 0.05  # of the steps; at the full rate, the first ones would wreck a deep network
VARIANCE_FLOOR = 1e-12
CURVE_COLUMNS = ("error", "kl")


class PosteriorFitter:
    def __init__(
        self,
        start: Weights,
        centre: Weights,
        layers: Sequence[Layer],
        examples: Examples,
        schedule: Schedule,
        device: str,
    ) -> None:
        self._layers, self._schedule, self._n = layers, schedule, len(examples.y)
        self._x = torch.tensor(examples.flat, dtype=torch.float32, device=device)
        self._y = torch.tensor(examples.y, device=device)
        self.batch_size = schedule.batch_size or min(250, math.ceil(self._n / MIN_STEPS))
        self.posterior = WhitenedPosterior(start, centre, schedule.shared_variance, device)
        parameters = self.posterior.parameters.values()
        self.optimizer: torch.optim.Optimizer = (
            torch.optim.RMSprop(parameters, schedule.lr, alpha=0.9)
            if schedule.objective == "sqrt"
            else torch.optim.Adam(parameters, schedule.lr, fused=True)
        )
        default = "zero_one" if schedule.objective == "kl" else "log"
        self._surrogate = schedule.surrogate or default

    def step(self, rows: Tensor, weight: float) -> Tensor:
        """Descend loss + ``weight`` × KL on these examples, and return their expected error."""
        y = self._y[rows]
        moments = output_moments(
            *self.posterior.moments(),
            self._layers,
            self._x[rows],
            VARIANCE_FLOOR,
            own_kernels=False,
        )
        loss = error = error_probability(*moments, y)
        if self._surrogate == "log":
            # In bits it is an upper bound on the error; in nats, the ELBO's likelihood term.
            loss = log_loss(*moments, y) / (
                1 if self._schedule.objective == "linear" else math.log(2)
            )
        (loss * (len(rows) / self.batch_size)).backward()
        self.posterior.set_gradients(weight * len(rows) / self.batch_size)
        self.optimizer.step()
        self.posterior.keep_on_grid()
        return error.detach()

    def run_epoch(self, epoch: int, seed: int, error: float) -> float:
        """Returns the epoch's mean error; ``error`` is that of the epoch before."""
        torch.manual_seed(torch_seed(seed, "posterior noise", epoch))
        order = torch.tensor(stream(seed, "posterior order", epoch).permutation(self._n))
        batches, schedule = order.to(self._y.device).split(self.batch_size), self._schedule
        total = torch.zeros((), device=self._y.device)
        for number, rows in enumerate(batches):
            if number % STEPS_BETWEEN_WEIGHINGS == 0:
                seen = number * self.batch_size
                recent = (float(total) + error * self.batch_size) / (seen + self.batch_size)
                weight = kl_weight(schedule.objective, recent, self.kl(), self._n, schedule.tau)
            elapsed = (epoch + (number + 0.5) / len(batches)) / schedule.epochs
            self.optimizer.param_groups[0]["lr"] = schedule.lr * min(elapsed / WARM_UP, 1 - elapsed)
            total += self.step(rows, weight) * len(rows)
        return float(total) / self._n

    def kl(self) -> float:
        if not math.isfinite(kl := self.posterior.kl()):
            raise GenboundsError("The posterior diverged. Lower pac_bayes.lr and run again.")
        return max(kl, 0.0)


def _covered_layers(checkpoint: Checkpoint, schedule: Schedule) -> list[Layer]:
    try:
        layers = checkpoint.network.architecture.layers()
    except NotCovered as reason:
        raise NotCovered(
            "A PAC-Bayes certificate covers ReLU chains of dense layers and plain convolutions, "
            f"and here {reason}. Change the model, or ask for no certificate."
        ) from reason
    if schedule.axes == "principal" and not isinstance(layers[0], Dense):
        raise NotCovered("Principal axes are for a dense first layer. Use the axes weights.")
    if schedule.axes == "principal" and layers[0].inputs > MAX_PRINCIPAL_INPUTS:
        raise NotCovered(
            f"Principal axes take at most {MAX_PRINCIPAL_INPUTS:,} inputs. Use the axes weights."
        )
    return layers


def fit_posterior(
    checkpoint: Checkpoint, sample: Examples, settings: PosteriorSettings, runtime: Runtime = ON_CPU
) -> Posterior:
    """Starts at the trained weights, and uses the examples that the prior has not seen."""
    schedule, seed, resume = settings.schedule, settings.seed, runtime.resume
    layers, label = _covered_layers(checkpoint, schedule), f"{runtime.label}, posterior"
    start = {name: checkpoint.network.weights[name] for name in parameter_names(layers)}
    centre = start if settings.seen else checkpoint.initial
    examples = sample.take(slice(settings.seen, None))

    saved = resume.load()
    basis = saved["basis"] if saved else {}
    if schedule.axes == "principal" and not saved:
        basis = {layers[0].weight_name: principal_axes(examples.x)}
    fitter = PosteriorFitter(
        rotated(start, basis),
        rotated(centre, basis),
        layers,
        rotated_inputs(examples, basis),
        schedule,
        runtime.device,
    )
    curve: list[list[float]] = []
    if saved:
        fitter.posterior.restore(saved["parameters"])
        restore_state(fitter.optimizer, saved["optimizer"])
        curve = saved["curve"]["rows"].tolist()
        log.info(f"{label}: resuming after epoch {len(curve)}")

    def state() -> State:
        parameters, optimizer = fitter.posterior.state(), flatten_state(fitter.optimizer)
        return {
            "parameters": parameters,
            "optimizer": optimizer,
            "curve": {"rows": np.array(curve)},
            "basis": basis,
        }

    with Progress(label, len(curve), schedule.epochs) as progress:
        for epoch in range(len(curve), schedule.epochs):
            error = fitter.run_epoch(epoch, seed, curve[-1][0] if curve else 0.1)
            curve.append([error, fitter.kl()])
            progress.finished(epoch + 1, f"error {error:.4f}, KL {curve[-1][1]:,.0f}")
            resume.save_if_due(state)
    gaussian = rotated_back(fitter.posterior.gaussian(), centre, basis)
    return Posterior(
        StochasticNetwork(layers, gaussian),
        prior=best_prior(gaussian, centre, schedule.shared_variance),
        shared_variance=schedule.shared_variance,
        seen=settings.seen,
        curve=dict(zip(CURVE_COLUMNS, np.array(curve).T, strict=True)),
    )
