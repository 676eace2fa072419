"""Gradient descent on a Gaussian posterior, and on the variances of its prior."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor

from genbounds.certificates.objectives import kl_weight
from genbounds.core.arrays import Weights
from genbounds.core.errors import GenboundsError
from genbounds.core.streams import stream, torch_seed
from genbounds.core.torch_state import seed_torch
from genbounds.methods.pac_bayes.gaussian import Gaussian
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.methods.pac_bayes.whitened import WhitenedPosterior
from genbounds.task.surrogates import log_loss, row_weights
from genbounds.task.units import Units

STEPS_BETWEEN_WEIGHINGS = 32  # The KL's weight changes slowly, and finding it waits for the device.
MIN_STEPS = 32  # An epoch has so many steps, if the batch size is left open.
WARM_UP = 0.05  # At the full rate, this share of first steps would wreck a deep network.
VARIANCE_FLOOR = 1e-12


class PosteriorFitter(ABC):
    """This is the optimisation that the fitters of chains and of general modules share."""

    basis: Weights
    """These axes belong to the state that is saved for resuming."""

    def __init__(self, posterior: WhitenedPosterior, units: Units, schedule: PacBayes) -> None:
        y, risk = units.y, units.risk
        self.posterior, self._schedule, self._risk, self._n = posterior, schedule, risk, len(y)
        self._y = torch.tensor(y, device=posterior.optimised()[0].device)
        self._weights, self._effective_n = row_weights(units, self._y.device), units.effective_n()
        most = 16 if risk.answers == "tokens" else 250
        self.batch_size = schedule.batch_size or min(most, math.ceil(self._n / MIN_STEPS))
        parameters = self.posterior.optimised()
        self.optimizer: torch.optim.Optimizer = (
            torch.optim.RMSprop(parameters, schedule.lr, alpha=0.9)
            if schedule.objective == "sqrt"
            else torch.optim.Adam(parameters, schedule.lr, fused=True)
        )
        default = "zero_one" if schedule.objective == "kl" or not risk.is_ranking else "log"
        self._surrogate = schedule.surrogate or default

    @abstractmethod
    def _logit_moments(self, rows: Tensor, elapsed: float) -> tuple[Tensor, Tensor]:
        """Return the mean and standard deviation of the logits, given a draw of all before them."""

    def gaussian(self) -> Gaussian:
        return self.posterior.gaussian()

    def _kl_share(self, elapsed: float, error: float) -> float:
        """Return the share of its true weight that the KL has when this share of steps is done."""
        return 1.0

    def _rate_share(self, elapsed: float) -> float:
        return min(elapsed / WARM_UP, 1 - elapsed)

    def step(self, rows: Tensor, weight: float, elapsed: float = 0.0) -> Tensor:
        """Descend loss + ``weight`` × KL on these examples, and return their expected error."""
        y, weights = self._y[rows], None if self._weights is None else self._weights[rows]
        moments = self._logit_moments(rows, elapsed)
        loss = error = self._risk.surrogate(*moments, y, weights)
        if self._surrogate == "log":
            # In bits it is an upper bound on the error; in nats, the ELBO's likelihood term.
            loss = log_loss(*moments, y, weights) / (
                1 if self._schedule.objective == "linear" else math.log(2)
            )
        (loss * (len(rows) / self.batch_size)).backward()
        self.posterior.set_gradients(weight * len(rows) / self.batch_size)
        self.optimizer.step()
        self.posterior.keep_on_grid()
        return error.detach()

    def run_epoch(self, epoch: int, seed: int, error: float) -> float:
        """Return the epoch's mean error; ``error`` is that of the epoch before."""
        seed_torch(torch_seed(seed, "posterior noise", epoch))
        order = torch.tensor(stream(seed, "posterior order", epoch).permutation(self._n))
        batches, schedule = order.to(self._y.device).split(self.batch_size), self._schedule
        total = torch.zeros((), device=self._y.device)
        for number, rows in enumerate(batches):
            if number % STEPS_BETWEEN_WEIGHINGS == 0:
                seen = number * self.batch_size
                recent = (float(total) + error * self.batch_size) / (seen + self.batch_size)
                sizes = self._effective_n, schedule.tau, self._risk.counts
                weight = kl_weight(schedule.objective, recent, self.kl(), *sizes)
            elapsed = (epoch + (number + 0.5) / len(batches)) / schedule.epochs
            self.optimizer.param_groups[0]["lr"] = schedule.lr * self._rate_share(elapsed)
            total += self.step(rows, weight * self._kl_share(elapsed, recent), elapsed) * len(rows)
        return float(total) / self._n

    def kl(self) -> float:
        if not math.isfinite(kl := self.posterior.kl()):
            raise GenboundsError("The posterior diverged. Lower pac_bayes.lr and run again.")
        return max(kl, 0.0)
