"""Steps of gradient descent on a Gaussian posterior, and on the variances of its prior."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from genbounds.certificates.pac_bayes.objectives import kl_weight
from genbounds.certificates.pac_bayes.settings import Schedule
from genbounds.certificates.pac_bayes.stochastic import (
    error_probability,
    log_loss,
    output_moments,
    sampled,
)
from genbounds.certificates.pac_bayes.whitened import WhitenedPosterior
from genbounds.core.arrays import Examples, Weights
from genbounds.core.errors import GenboundsError
from genbounds.core.streams import stream, torch_seed
from genbounds.core.torch_state import seed_torch
from genbounds.networks.layers import Dense, Layer
from genbounds.training.train import is_worth_skipping_zeros

STEPS_BETWEEN_WEIGHINGS = 32  # the KL's weight changes slowly, and finding it waits for the device
MIN_STEPS = 32  # in an epoch, if the batch size is left open
WARM_UP = 0.05  # of the steps; at the full rate, the first ones would wreck a deep network
VARIANCE_FLOOR = 1e-12
MAX_THREADS_TO_SKIP_ZEROS = 2  # that kernel uses one


class PosteriorFitter(ABC):
    def __init__(
        self, posterior: WhitenedPosterior, examples: Examples, schedule: Schedule, device: str
    ) -> None:
        self.posterior, self._schedule, self._n = posterior, schedule, len(examples.y)
        self._x = torch.tensor(examples.flat, dtype=torch.float32, device=device)
        self._y = torch.tensor(examples.y, device=device)
        self.batch_size = schedule.batch_size or min(250, math.ceil(self._n / MIN_STEPS))
        parameters = self.posterior.optimised()
        self.optimizer: torch.optim.Optimizer = (
            torch.optim.RMSprop(parameters, schedule.lr, alpha=0.9)
            if schedule.objective == "sqrt"
            else torch.optim.Adam(parameters, schedule.lr, fused=True)
        )
        default = "zero_one" if schedule.objective == "kl" else "log"
        self._surrogate = schedule.surrogate or default

    @abstractmethod
    def _logit_moments(self, x: Tensor, elapsed: float) -> tuple[Tensor, Tensor]:
        """The mean and standard deviation of the logits, given a draw of all before them."""

    def _kl_share(self, elapsed: float, error: float) -> float:
        """Of the KL's true weight, when this share of the steps is done."""
        return 1.0

    def _rate_share(self, elapsed: float) -> float:
        return min(elapsed / WARM_UP, 1 - elapsed)

    def step(self, rows: Tensor, weight: float, elapsed: float = 0.0) -> Tensor:
        """Descend loss + ``weight`` × KL on these examples, and return their expected error."""
        y = self._y[rows]
        moments = self._logit_moments(self._x[rows], elapsed)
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
        seed_torch(torch_seed(seed, "posterior noise", epoch))
        order = torch.tensor(stream(seed, "posterior order", epoch).permutation(self._n))
        batches, schedule = order.to(self._y.device).split(self.batch_size), self._schedule
        total = torch.zeros((), device=self._y.device)
        for number, rows in enumerate(batches):
            if number % STEPS_BETWEEN_WEIGHINGS == 0:
                seen = number * self.batch_size
                recent = (float(total) + error * self.batch_size) / (seen + self.batch_size)
                weight = kl_weight(schedule.objective, recent, self.kl(), self._n, schedule.tau)
            elapsed = (epoch + (number + 0.5) / len(batches)) / schedule.epochs
            self.optimizer.param_groups[0]["lr"] = schedule.lr * self._rate_share(elapsed)
            total += self.step(rows, weight * self._kl_share(elapsed, recent), elapsed) * len(rows)
        return float(total) / self._n

    def kl(self) -> float:
        if not math.isfinite(kl := self.posterior.kl()):
            raise GenboundsError("The posterior diverged. Lower pac_bayes.lr and run again.")
        return max(kl, 0.0)


class ChainFitter(PosteriorFitter):
    """The fast path, for ReLU chains."""

    def __init__(
        self,
        start: Weights,
        centre: Weights,
        layers: Sequence[Layer],
        examples: Examples,
        schedule: Schedule,
        device: str,
    ) -> None:
        self._layers = layers
        posterior = WhitenedPosterior(start, centre, schedule.shared_variance, device)
        first = layers[0]
        self._skips_zeros = (
            device == "cpu"
            and torch.get_num_threads() <= MAX_THREADS_TO_SKIP_ZEROS
            and len(layers) > 1
            and isinstance(first, Dense)
            and is_worth_skipping_zeros(examples.x, first.outputs)
        )
        if self._skips_zeros:
            posterior.lay_out_by_input(first.weight_name)
        super().__init__(posterior, examples, schedule, device)

    def _logit_moments(self, x: Tensor, elapsed: float) -> tuple[Tensor, Tensor]:
        moments, layers = self.posterior.moments(), self._layers
        if self._skips_zeros:
            # Only now, as numba is slow to load.
            from genbounds.certificates.pac_bayes.fast.sparse_inputs import sparse_moments

            x = sampled(*sparse_moments(*moments, layers[0], x, VARIANCE_FLOOR)).relu_()
            layers = layers[1:]
        return output_moments(*moments, layers, x, VARIANCE_FLOOR, own_kernels=False)
