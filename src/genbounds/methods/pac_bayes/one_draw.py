"""Draw networks from a posterior, and keep the one whose disintegrated bound is smallest.

The noise comes from a hash of the posterior. So no fit can have seen it, and an audit can draw the
same network again. docs/reference/outputs.md has the format.
"""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from genbounds.certificates.binary_kl import kl_inverse
from genbounds.certificates.objectives import NOMINAL_NATS
from genbounds.core.arrays import Array, Examples, Weights
from genbounds.core.progress import Progress
from genbounds.core.runtime import Runtime
from genbounds.methods.pac_bayes.gaussian import SLACK, Gaussian
from genbounds.methods.pac_bayes.module_sampler import ModuleSampler
from genbounds.methods.pac_bayes.posterior import Posterior, StochasticModule
from genbounds.methods.pac_bayes.sampler import with_weights
from genbounds.networks.axes import times
from genbounds.networks.calling import ChannelsLast
from genbounds.networks.modules import predict, weights_of
from genbounds.networks.network import Network
from genbounds.store.hdf5 import Entries
from genbounds.task.risk import Risk
from genbounds.task.units import Units

HEATS = ((1 / 32, 1 / 8), (1 / 8, 1 / 4), (1 / 2, 0))
"""Each heat scores the remaining draws on the first share of the rows, and keeps the second share
of them. All draws are paid for, so the winner may be found in any way."""
MIN_ROWS, MAX_ROWS = 256, 30_000


class Draw(NamedTuple):
    weights: Weights
    """These are in float64."""
    log_ratio: float
    """This is ln dQ/dP at these weights, rounded up."""


class Draws:
    """The endless list of networks that belongs to one posterior."""

    def __init__(self, posterior: Gaussian, prior: Gaussian) -> None:
        self._posterior, self._prior, digest = posterior, prior, hashlib.sha256()
        for arrays in (posterior.mean, posterior.variance, posterior.basis):
            for name in sorted(arrays):
                digest.update(np.ascontiguousarray(arrays[name], "<f8").data)
        self._key = digest.hexdigest()
        self._deviations = {k: np.sqrt(v, dtype=float) for k, v in posterior.variance.items()}
        self._bases = {name: basis.astype(float) for name, basis in posterior.basis.items()}
        self._log_volume = math.fsum(map(self._log_volume_of, posterior.mean))

    def _log_volume_of(self, name: str) -> float:
        """Return the logarithm of the prior's volume over the posterior's, for one array."""
        mean = self._posterior.mean[name]
        ratio = np.sqrt(self._prior.variance[name], dtype=float) / self._deviations[name]
        total = float(np.log(np.broadcast_to(ratio, mean.shape)).sum())
        if name in self._bases:  # A stored basis is orthogonal only up to rounding.
            total -= len(mean) * float(np.linalg.slogdet(self._bases[name])[1])
        return total

    def _noise(self, number: int, name: str) -> Array:
        mean, text = self._posterior.mean[name], f"{self._key} {number} {name}"
        words = np.frombuffer(hashlib.shake_256(text.encode()).digest(8 * mean.size), "<u8")
        return np.asarray(ndtri(((words >> 12) + 0.5) / 2**52)).reshape(mean.shape)

    def __getitem__(self, number: int) -> Draw:
        weights, from_prior, from_posterior = {}, 0.0, 0.0
        for name, mean in self._posterior.mean.items():
            noise = self._noise(number, name)
            step = self._deviations[name] * noise
            step = times(step, self._bases[name].T) if name in self._bases else step
            shift = np.subtract(mean, self._prior.mean[name], dtype=float) + step
            from_prior += float((shift**2 / self._prior.variance[name]).sum())
            from_posterior += float((noise**2).sum())
            weights[name] = np.asarray(mean + step)
        rounding = SLACK * (from_prior + from_posterior + abs(self._log_volume))
        return Draw(weights, self._log_volume + (from_prior - from_posterior) / 2 + rounding)


@dataclass(frozen=True, kw_only=True)
class Drawn(Posterior):
    """A posterior with the one network that is certified, whose weights have been rounded."""

    chosen: Network
    number: int
    log_ratio: float
    device: str = "cpu"

    def outputs(self, x: Array) -> Array:
        return self.chosen.predictor(self.device)(x)

    def draw(self) -> Any:
        return self.chosen.module().eval()

    def own_entries(self) -> Entries:
        drawn = {name: self.chosen.weights[name] for name in self.posterior.mean}
        return Entries({"drawn": drawn}, {"draw": self.number})

    def entries(self) -> Entries:
        return super().entries() | self.own_entries()


def best_draw(fit: Posterior, scored: Examples, risk: Risk, count: int, runtime: Runtime) -> Drawn:
    """Find a good one among the first ``count`` draws."""
    assert fit.template is not None
    draws, module = Draws(fit.posterior, fit.prior), fit.template.module(runtime.device).eval()
    n, shape = Units.of(risk, scored).effective_n(), fit.template.architecture.input_shape
    # A file may be sorted by class, so a heat's rows are taken at random.
    order, left = np.random.default_rng(0).permutation(len(scored.y)), list(range(count))

    labels, sampler = replace(scored, x=scored.y), None
    inputs = lru_cache(1)(lambda size: scored.x[order[:size]].reshape(size, *shape))
    if isinstance(fit.network, StochasticModule):
        sampler = ModuleSampler(fit.network, scored.x, runtime.device, 1, passes=5 + count // 32)

    def rough_bound(number: int, rows: Array) -> float:
        (weights, log_ratio), heat = draws[number], labels.take(rows)
        if sampler:
            outputs = sampler.under(weights, rows).cpu().numpy()
        else:
            with ChannelsLast():
                outputs = predict(with_weights(module, weights), inputs(len(rows)))
        loss = Units.of(risk, heat).mean(risk.losses(outputs, heat.y)) or 0.0
        return kl_inverse(min(1.0, loss), max(0, log_ratio + NOMINAL_NATS) / n)

    with Progress(f"{runtime.label}, draws", 0, len(HEATS), "heat") as progress:
        for heat, (share, kept) in enumerate(HEATS, start=1):
            if left[1:]:
                size = max(MIN_ROWS, round(share * min(len(order), 2 * MAX_ROWS)))
                bounds = {number: rough_bound(number, order[:size]) for number in left}
                left = sorted(left, key=bounds.__getitem__)[: max(1, round(kept * len(left)))]
            progress.finished(heat, f"{len(left)} left")
    weights, log_ratio = draws[left[0]]
    chosen = replace(fit.template, weights=weights_of(with_weights(module, weights)))
    return Drawn(
        **vars(fit), chosen=chosen, number=left[0], log_ratio=log_ratio, device=runtime.device
    )
