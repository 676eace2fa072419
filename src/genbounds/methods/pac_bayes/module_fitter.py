"""Fit a posterior through any module. This bears on a certificate's size, and not on its truth."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from genbounds.core.arrays import Array, Weights, chunks
from genbounds.core.torch_state import seed_torch
from genbounds.methods.pac_bayes.fitter import VARIANCE_FLOOR, PosteriorFitter
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.methods.pac_bayes.stochastic import Tensors
from genbounds.methods.pac_bayes.whitened import WhitenedPosterior
from genbounds.networks.calling import ChannelsLast
from genbounds.networks.forward import Forward
from genbounds.networks.inputs import is_costly
from genbounds.networks.inspection import stochastic_names
from genbounds.networks.modules import BATCH_NORMS
from genbounds.task.surrogates import sampled
from genbounds.task.units import TextUnits, Units, row_means

# The KL has these shares of its true weight along the steps. At full weight it would pull a start
# onto the prior. A spell above that weight then sheds the weights that buy little.
KL_TIMES, KL_SHARES = (0, 0.05, 0.7), (0.02, 8, 1)
MAX_SHEDDING_ERROR = 0.3  # The excess fades as the error nears this, so that not all is shed.
NOISE_LEVELS = tuple(4.0**-power for power in range(1, 8))
TRIAL_ROWS, TRIAL_BATCH = 2048, 128
FEW_TRIALS = 128, 8
# The logits get noise of these shares of their spread, first and last. Without it, the 0-1 error
# would have a gradient almost nowhere.
SMOOTHING = (0.2, 0.08)


class _LocalNoise(TorchFunctionMode):
    """Draw the outputs of dense layers for each example, which steadies the gradient: Kingma,
    Salimans and Welling (2015), arXiv:1506.02557. Scoring never does so."""

    def __init__(self, drawn: Tensors, mean: Tensors, variance: Tensors) -> None:
        super().__init__()
        self._moments = {id(drawn[name]): (mean[name], variance[name]) for name in drawn}
        self.last: tuple[Tensor, Tensor, Tensor] | None = None
        """This holds the last such output, its mean and its standard deviation."""

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        is_dense = func is functional.linear and len(args) == 3 and args[0].ndim == 2
        if not (is_dense and id(args[1]) in self._moments):
            return func(*args, **kwargs or {})
        x, weight, bias = args
        weight_mean, weight_variance = self._moments[id(weight)]
        bias_mean, bias_variance = self._moments.get(id(bias), (bias, None))
        centre = functional.linear(x, weight_mean, bias_mean)
        deviation = (
            functional.linear(x * x, weight_variance, bias_variance) + VARIANCE_FLOOR
        ).sqrt()
        self.last = sampled(centre, deviation), centre, deviation
        return self.last[0]


def with_prior_statistics(module: nn.Module, trained: Weights, prior: Weights) -> Weights:
    """Move what batch norm's running statistics learned into its scales and shifts.

    With the prior's statistics it then computes the same, and the KL pays for what was learned.
    """
    folded = dict(trained)
    for name, part in module.named_modules():
        if isinstance(part, BATCH_NORMS) and part.affine:
            weight, bias, mean, variance = (
                f"{name}.{entry}" for entry in ("weight", "bias", "running_mean", "running_var")
            )
            slope = trained[weight] / np.sqrt(trained[variance] + part.eps)
            folded[weight] = slope * np.sqrt(prior[variance] + part.eps)
            folded[bias] = trained[bias] + slope * (prior[mean] - trained[mean])
    return folded


class ModuleFitter(PosteriorFitter):
    """It runs the prior's module in evaluation mode, and draws its weights for each batch."""

    def __init__(
        self,
        trained: Weights,
        prior: Weights,
        forward: Forward,
        units: Units,
        schedule: PacBayes,
        device: str,
    ) -> None:
        """``forward`` runs the prior's module on the examples of ``units``."""
        self._forward, self._module = forward, forward.module
        self.basis = {}
        folded = with_prior_statistics(self._module, trained, prior)
        start = {name: folded[name] for name in stochastic_names(self._module)}

        def with_noise(level: float) -> WhitenedPosterior:
            return WhitenedPosterior(start, prior, schedule.shared_variance, device, level)

        def rough_bound(level: float) -> float:
            return self._rough_bound(with_noise(level), units)

        level = min(NOISE_LEVELS, key=rough_bound)
        super().__init__(with_noise(level), units, schedule)

    @torch.no_grad()
    def _rough_bound(self, posterior: WhitenedPosterior, units: Units) -> float:
        seed_torch(0)
        is_heavy = is_costly(self._module) or isinstance(units, TextUnits)
        count, size = FEW_TRIALS if is_heavy else (TRIAL_ROWS, TRIAL_BATCH)
        rows, weights = (
            np.arange(0, len(units.y), math.ceil(len(units.y) / count)),
            units.fit_weights(),
        )
        batches = (rows[part] for part in chunks(len(rows), size))
        logits = torch.cat([self._drawn_logits(posterior, k)[0] for k in batches]).cpu().numpy()
        losses = units.risk.losses(logits, y := units.y[rows])
        losses = row_means(losses, y) if isinstance(units, TextUnits) else losses
        error = np.average(losses, weights=None if weights is None else weights[rows])
        return float(error) + math.sqrt(max(posterior.kl(), 0) / (2 * units.effective_n()))

    def _drawn_logits(
        self, posterior: WhitenedPosterior, rows: Array | Tensor
    ) -> tuple[Tensor, _LocalNoise]:
        mean, variance = posterior.moments()
        drawn = {name: sampled(mean[name], variance[name].sqrt()) for name in mean}
        with ChannelsLast(), (noise := _LocalNoise(drawn, mean, variance)):
            return self._forward.logits(rows, drawn), noise

    def _logit_moments(self, rows: Tensor, elapsed: float) -> tuple[Tensor, Tensor]:
        logits, noise = self._drawn_logits(self.posterior, rows)
        variance = torch.zeros_like(logits)
        if noise.last and torch.equal(noise.last[0], logits):
            _, logits, deviation = noise.last
            variance = deviation**2
        if self._risk.is_smooth(logits.shape[1]):
            return logits, (variance + VARIANCE_FLOOR).sqrt()
        centred = logits - logits.mean(dim=1, keepdim=True) if logits.shape[1] > 1 else logits
        smoothing = float(np.interp(elapsed, (0, 1), SMOOTHING))
        return logits, (variance + smoothing**2 * centred.square().mean() + VARIANCE_FLOOR).sqrt()

    def _kl_share(self, elapsed: float, error: float) -> float:
        power = float(np.interp(elapsed, KL_TIMES, np.log(KL_SHARES)))
        return math.exp(min(power, power * max(0, 1 - error / MAX_SHEDDING_ERROR)))
