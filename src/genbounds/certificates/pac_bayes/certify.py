"""A PAC-Bayes certificate for a torch model, in one call."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import torch
from torch import nn

from genbounds.certificates.pac_bayes.fitting import fit_posterior
from genbounds.certificates.pac_bayes.gaussian import Gaussian
from genbounds.certificates.pac_bayes.monte_carlo import estimate_error
from genbounds.certificates.pac_bayes.rows import check_premises, stochastic_row
from genbounds.certificates.pac_bayes.settings import Axes, Claim, PosteriorSettings, Schedule
from genbounds.certificates.row import CertificateCells
from genbounds.core.arrays import Array
from genbounds.core.devices import use_device
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.runtime import Runtime
from genbounds.networks.importing import InitialWeights, as_array, import_model


@dataclass(frozen=True)
class Certificate:
    """With probability ``confidence``, a network drawn from ``posterior`` for each new example
    errs on at most the share ``value`` of them.

    Attributes:
        value: The upper bound on the error.
        confidence: 1 − delta − delta_mc.
        terms: The bound taken apart, under the names of the columns of ``certificates.csv``.
        posterior: Its ``mean`` and ``variance`` hold arrays under their ``state_dict`` names.
        prior: The same, with one variance for each array.
    """

    value: float
    confidence: float
    terms: dict[str, Any]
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
    axes: Axes = Schedule.axes,
    mc_draws: int | None = None,
    seed: int = 0,
    mc_seed: int | None = None,
    device: str = "auto",
) -> Certificate:
    """Fit a posterior from ``model``, with a prior centred on ``initial``, and certify it.

    ``x`` and ``y`` must be independent draws, and neither ``initial`` nor any preprocessing of
    ``x`` may depend on them.

    Args:
        model: The trained module, which gives logits: a ReLU chain of dense layers and of
            convolutions without padding. The posterior starts there. It is left as it is.
        initial: The model, or a copy of its ``state_dict``, before it saw ``x``.
        x: The training inputs, as a tensor or an array, in the shape that the model takes.
        y: Their class numbers 0, 1, and so on.
        delta: The failure probability of the PAC-Bayes theorem.
        delta_mc: That of the Monte Carlo estimate.
        theorem: ``maurer``, ``dziugaite_roy``, ``mcallester`` or ``catoni``. With a list, the
            best of them, paid for.
        candidates: To quote the best of several calls, give their number to each.
        prior_data: If ``initial`` was trained, its inputs. Any that are in ``x`` are refused.
        epochs: Of the posterior's optimisation.
        lr: Its learning rate, in units of the prior's standard deviation.
        axes: ``weights``, or ``principal``, which is tighter on correlated inputs.
        mc_draws: At least so many networks are drawn. By default 500,000.
        seed: Of the posterior's optimisation.
        mc_seed: Of the Monte Carlo draws. By default ``seed``.
        device: ``cpu``, ``cuda``, or ``auto`` for a GPU if there is one.

    Returns:
        The certificate of the stochastic network, which is not about ``model`` itself.

    Raises:
        NotCovered: If no theorem here covers the model, or the prior has seen ``x``.
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    if epochs < 1 or not 0 < lr < math.inf or device not in ("auto", "cpu", "cuda"):
        raise GenboundsError("epochs and lr must be positive, and device one of auto, cpu, cuda.")
    if axes not in get_args(Axes):
        raise GenboundsError(f"axes is {axes!r}. Use weights or principal.")
    checkpoint, sample, classes = import_model(model, initial, x, y)
    claim = Claim(delta, delta_mc, [theorem] if isinstance(theorem, str) else theorem, candidates)
    check_premises(claim, len(sample.y))
    if prior_data is not None:
        _check_disjoint(as_array(prior_data), sample.x)

    settings = PosteriorSettings(Schedule(epochs=epochs, lr=lr, axes=axes), seed)
    with use_device(device) as place, torch.random.fork_rng():
        runtime = Runtime(place, label="certify")
        posterior = fit_posterior(checkpoint, sample, settings, runtime)
        estimate = estimate_error(
            posterior.network,
            sample,
            draws=mc_draws,
            seed=seed if mc_seed is None else mc_seed,
            runtime=runtime,
        )
    row = stochastic_row(posterior, estimate, claim, classes)
    if prior_data is not None:
        row = replace(row, prior="split")
    terms: dict[str, Any] = {**dict.fromkeys(CertificateCells.__annotations__), **row.cells()}
    gaussians = (posterior.network.weights, posterior.prior)
    return Certificate(terms["certificate"], terms["confidence"], terms, *gaussians)
