"""Optimise a Gaussian posterior, and the variances of its prior."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from genbounds.arrays import Examples, Weights
from genbounds.errors import GenboundsError
from genbounds.pacbayes.axes import principal_axes, turned, turned_back, turned_inputs
from genbounds.pacbayes.gaussian import Gaussian, best_prior
from genbounds.pacbayes.objectives import kl_weight
from genbounds.pacbayes.stochastic import error_probability, log_loss, output_moments
from genbounds.pacbayes.whitened import WhitenedPosterior
from genbounds.progress import Progress
from genbounds.store.resume import Resume, State
from genbounds.streams import stream, torch_seed
from genbounds.training.optimizer_state import flatten_state, restore_state

log = logging.getLogger(__name__)

STEPS_BETWEEN_WEIGHINGS = 32  # the KL's weight changes slowly, and finding it waits for the device
FEWEST_STEPS = 32  # in an epoch, if the batch size is left open
WARM_UP = 0.05  # of the steps; at the full rate, the first ones would wreck a deep network
VARIANCE_FLOOR = 1e-12
CURVE_COLUMNS = ("error", "kl")


@dataclass(frozen=True)
class Schedule:
    objective: str = "kl"
    surrogate: str | None = None
    """``zero_one`` or ``log``; by default, the first for the objective ``kl`` only."""
    tau: float | None = None
    epochs: int = 40
    batch_size: int | None = None
    lr: float = 0.1
    shared_variance: bool = False
    axes: str = "weights"
    """Along which the first layer's variances lie: ``weights`` or ``principal``."""


class PosteriorFitter:
    def __init__(
        self,
        start: Weights,
        centre: Weights,
        layers: Sequence[str],
        examples: Examples,
        schedule: Schedule,
        device: str,
        stride: int = 1,
    ) -> None:
        self._stride = stride
        self._layers, self._schedule, self._n = layers, schedule, len(examples.y)
        self._x = torch.tensor(examples.x, dtype=torch.float32, device=device).reshape(self._n, -1)
        self._y = torch.tensor(examples.y, device=device)
        self.batch_size = schedule.batch_size or min(250, math.ceil(self._n / FEWEST_STEPS))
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
            self._stride,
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


def fit_posterior(
    start: Weights,
    centre: Weights,
    layers: Sequence[str],
    examples: Examples,
    schedule: Schedule,
    seed: int = 0,
    device: str = "cpu",
    resume: Resume | None = None,
    label: str = "posterior",
    stride: int = 1,
) -> tuple[Gaussian, Gaussian, Weights]:
    """The posterior, its prior around ``centre``, and a rough error and KL for each epoch."""
    resume = resume or Resume()
    saved = resume.load("parameters", "optimizer", "curve", "basis")
    basis = saved["basis"] if saved else {}
    if schedule.axes == "principal" and not saved:
        basis = {f"{layers[0]}weight": principal_axes(examples.x)}
    fitter = PosteriorFitter(
        turned(start, basis),
        turned(centre, basis),
        layers,
        turned_inputs(examples, basis),
        schedule,
        device,
        stride,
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
    posterior = turned_back(fitter.posterior.gaussian(), centre, basis)
    prior = best_prior(posterior, centre, schedule.shared_variance)
    return posterior, prior, dict(zip(CURVE_COLUMNS, np.array(curve).T, strict=True))
