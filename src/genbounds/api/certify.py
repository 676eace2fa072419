"""A PAC-Bayes certificate for a dense torch model, in one call."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from genbounds.api.inputs import InitialWeights, as_array, inspect_model
from genbounds.arrays import Array, Row
from genbounds.device import use_device
from genbounds.errors import GenboundsError, NotCovered
from genbounds.models.dense import dense_weights
from genbounds.pacbayes.axes import MOST_INPUTS
from genbounds.pacbayes.certificate import Claim, certificate_row, check_size
from genbounds.pacbayes.fitting import Schedule, fit_posterior
from genbounds.pacbayes.gaussian import Gaussian
from genbounds.pacbayes.monte_carlo import estimate_error


@dataclass(frozen=True)
class Certificate:
    """With probability ``confidence``, a network drawn from ``posterior`` for each new example
    errs on at most the share ``value`` of them."""

    value: float
    confidence: float
    terms: Row
    """The columns of ``certificates.csv``."""
    posterior: Gaussian
    prior: Gaussian

    def __repr__(self) -> str:
        shown = math.ceil(self.value * 1e4) / 1e4
        vacuous = " (vacuous)" if self.terms["vacuous"] else ""
        return (
            f"<stochastic network's error ≤ {shown:.4f}{vacuous} at confidence {self.confidence}>"
        )


def _check_disjoint(seen: Array, scored: Array) -> None:
    if seen.ndim < 2 or seen.size != len(seen) * scored[0].size:
        raise GenboundsError("prior_data must hold inputs like those in x, one for each example.")
    rows = [a.reshape(len(a), scored[0].size).astype(np.float32) + 0 for a in (seen, scored)]
    if shared := len({row.tobytes() for row in rows[0]} & {row.tobytes() for row in rows[1]}):
        raise NotCovered(
            f"The prior has seen {shared} of the examples in x. Split the data by position before "
            "training the prior; do not filter x by value, which would change its distribution. "
            "If you did split it so, and these are chance repeats, leave out prior_data."
        )


def certify(
    model: nn.Module,
    initial: InitialWeights,
    x: Any,
    y: Any,
    *,
    delta: float = 0.025,
    delta_mc: float = 0.01,
    theorem: str | Sequence[str] = "maurer",
    candidates: int = 1,
    prior_data: Any = None,
    epochs: int = Schedule.epochs,
    lr: float = Schedule.lr,
    axes: str = Schedule.axes,
    mc_draws: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Certificate:
    """Fit a posterior from ``model``, with a prior centred on ``initial``, and certify it.

    ``x`` and ``y`` must be independent draws, and neither ``initial`` nor any preprocessing of
    ``x`` may depend on them. If ``initial`` was trained, pass its inputs as ``prior_data``, and
    rows that are also in ``x`` are refused. ``axes="principal"`` is tighter on correlated inputs.
    """
    claim = Claim(delta, delta_mc, [theorem] if isinstance(theorem, str) else theorem, candidates)
    if epochs < 1 or not 0 < lr < math.inf or device not in ("auto", "cpu", "cuda"):
        raise GenboundsError("epochs and lr must be positive, and device one of auto, cpu, cuda.")
    if axes not in ("weights", "principal"):
        raise GenboundsError(f"axes is {axes!r}. Use weights or principal.")
    trained = inspect_model(model, initial, x, y)
    if trained.structure.uncovered:
        raise NotCovered(
            f"certify covers dense ReLU networks, and here {trained.structure.uncovered}."
        )
    if axes == "principal" and trained.sample.x[0].size > MOST_INPUTS:
        raise GenboundsError(f"principal axes take at most {MOST_INPUTS:,} inputs. Use weights.")
    check_size(len(trained.sample.y))
    if prior_data is not None:
        _check_disjoint(as_array(prior_data), trained.sample.x)
    layers = trained.structure.layers
    start, schedule = (
        dense_weights(trained.final, layers),
        Schedule(epochs=epochs, lr=lr, axes=axes),
    )
    with use_device(device) as place, torch.random.fork_rng():
        posterior, prior, _ = fit_posterior(
            start, trained.initial, layers, trained.sample, schedule, seed, place
        )
        estimate = estimate_error(
            posterior, layers, trained.sample, draws=mc_draws, seed=seed, device=place
        )
    classes = max(2, trained.logits.shape[1])
    row = certificate_row(posterior, prior, schedule.shared_variance, estimate, claim, classes)
    row["prior"] = "initialisation" if prior_data is None else "split"
    return Certificate(row["certificate"], row["confidence"], row, posterior, prior)
