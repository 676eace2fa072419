"""A PAC-Bayes certificate for a torch model, in one call."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, get_args

import numpy as np
import torch
from torch import nn

from genbounds.api.certificate import Certificate
from genbounds.api.examples import count_classes
from genbounds.api.isolation import isolated
from genbounds.api.premises import SAY_PRETRAINED, Seen, given, require_no
from genbounds.certificates.pac_bayes.axes import times
from genbounds.certificates.pac_bayes.fitting import fit_posterior
from genbounds.certificates.pac_bayes.monte_carlo import (
    MIN_VOTERS,
    estimate_error,
    sampler_for,
    vote_errors,
)
from genbounds.certificates.pac_bayes.posterior import Estimate, Posterior
from genbounds.certificates.pac_bayes.rows import check_premises, stochastic_row
from genbounds.certificates.pac_bayes.settings import (
    MC_BATCH,
    Axes,
    Claim,
    Method,
    Objective,
    PosteriorSettings,
    Schedule,
    Surrogate,
)
from genbounds.certificates.rescoring import check_network
from genbounds.certificates.trained import signs_of_training
from genbounds.core.arrays import Array, Examples
from genbounds.core.devices import use_device
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.repeats import Repeats
from genbounds.core.runtime import Runtime
from genbounds.networks.importing import InitialWeights, import_checkpoint, with_initial_code
from genbounds.networks.inspection import stochastic_names
from genbounds.networks.layers import parameter_names
from genbounds.networks.network import Checkpoint, Network
from genbounds.networks.provenance import check_moved, check_own_memory
from genbounds.store.blueprint import Entries
from genbounds.store.certificate import pac_bayes_entries

CHOICES = {
    "axes": get_args(Axes),
    "objective": get_args(Objective),
    "surrogate": (*get_args(Surrogate), None),
    "monte_carlo": get_args(Method),
    "device": ("auto", "cpu", "cuda"),
}


@dataclass(frozen=True)
class _Stochastic:
    prior: Network
    posterior: Posterior
    estimate: Estimate
    scored: Examples
    claim: Mapping[str, Any]

    def logits(self, x: Array) -> Array:
        return sampler_for(self.posterior.network, x, "cpu").per_example().numpy()

    def draw(self) -> nn.Module:
        gaussian, module = self.posterior.network.weights, self.prior.module().eval()
        for name, mean in gaussian.mean.items():
            noise = torch.randn(mean.shape, dtype=torch.float64).numpy()
            noise = noise * np.sqrt(gaussian.variance[name], dtype=float)
            noise = times(noise, gaussian.basis[name].T) if name in gaussian.basis else noise
            module.get_parameter(name).detach().copy_(torch.tensor(mean + noise))
        return module

    def entries(self) -> Entries:
        return pac_bayes_entries(self.posterior, self.estimate)


def _check_options(choices: Mapping[str, Any], positive: Mapping[str, Any]) -> None:
    for name, value in choices.items():
        if value not in CHOICES[name]:
            known = ", ".join(filter(None, CHOICES[name]))
            raise GenboundsError(f"{name} is {value!r}. Use one of: {known}.")
    for name, value in positive.items():
        if value is not None and not 0 < value < math.inf:
            raise GenboundsError(f"{name} is {value!r}, and must be positive.")
    if positive["tau"] is not None and choices["objective"] != "linear":
        raise GenboundsError("tau applies to the objective linear only.")


def _takes_fast_path(checkpoint: Checkpoint) -> bool:
    """It draws every layer, and so is not for a chain of which some are frozen at their start."""
    network = checkpoint.network
    with suppress(NotCovered):
        frozen = {*parameter_names(network.architecture.layers())}
        frozen -= {*stochastic_names(network.architecture.module())}
        stayed = (np.array_equal(network.weights[k], checkpoint.initial[k]) for k in frozen)
        return not (frozen and all(stayed))
    return False


@isolated()
def certify(
    model: nn.Module,
    initial: InitialWeights,
    x: Any,
    y: Any = None,
    *,
    delta: float = 0.025,
    delta_mc: float = 0.01,
    theorem: str | Sequence[str] = "maurer",
    candidates: int = 1,
    prior_data: Any = None,
    pretrained: bool = False,
    repeats: Repeats | None = None,
    test: Any = None,
    epochs: int = Schedule.epochs,
    lr: float = Schedule.lr,
    axes: Axes = Schedule.axes,
    objective: Objective = Schedule.objective,
    surrogate: Surrogate | None = None,
    tau: float | None = None,
    batch_size: int | None = None,
    shared_variance: bool = False,
    monte_carlo: Method = "per_example",
    mc_draws: int | None = None,
    mc_batch: int = MC_BATCH,
    seed: int = 0,
    mc_seed: int | None = None,
    device: str = "auto",
) -> Certificate:
    """Fit a posterior from ``model``, with a prior centred on ``initial``, and certify it.

    ``x`` and ``y`` must be independent draws, and neither ``initial`` nor any preprocessing of
    ``x`` may depend on them.

    Args:
        model: Any trained module that gives logits. The posterior starts there, and covers the
            parameters with ``requires_grad``. The module is left as it is.
        initial: The model before it saw ``x``: a module, a ``state_dict`` or the path of one.
        x: The training inputs in the shape that the model takes, or a Dataset or DataLoader.
        y: Their class numbers 0, 1, and so on, unless ``x`` has them.
        delta: The failure probability of the PAC-Bayes theorem.
        delta_mc: That of the Monte Carlo estimate.
        theorem: ``maurer``, ``dziugaite_roy``, ``mcallester`` or ``catoni``. With a list, the
            best of them, paid for.
        candidates: To quote the best of several calls, give their number to each.
        prior_data: If ``initial`` was trained, its inputs, which must not be those in ``x``.
        pretrained: Says that ``initial`` was trained on other examples, which are not at hand.
        repeats: What equal inputs are: ``draws``, which count as they are, or ``copies``, of which
            one is kept. By default they count as errors, which is safe for both.
        test: A pair (x, y), a Dataset or a DataLoader, for ``terms["test_error"]``.
        epochs: Of the posterior's optimisation.
        lr: Its learning rate, in units of the prior's standard deviation.
        axes: ``weights``; ``principal``, which is tighter on correlated inputs; or ``every_layer``.
        objective: ``kl``, ``sqrt`` or ``linear``, as in the config reference.
        surrogate: The loss in the objective, ``zero_one`` or ``log``.
        tau: The inverse weight of the KL in the objective ``linear``.
        batch_size: Of the posterior's optimisation. By default at most 250.
        shared_variance: One prior variance for all weights, in place of one for each array.
        monte_carlo: ``per_example``, or ``whole_network`` for one draw in each pass.
        mc_draws: At least so many networks are drawn. By default 500,000 for a ReLU chain and
            16,000 for any other module.
        mc_batch: For such a module, the examples that share a draw.
        seed: Of the posterior's optimisation.
        mc_seed: Of the Monte Carlo draws. By default ``seed``.
        device: ``cpu``, ``cuda``, or ``auto`` for a GPU if there is one.

    Returns:
        The certificate of the stochastic network, which is not about ``model`` itself.

    Raises:
        NotCovered: If no theorem here covers the model, or there is evidence against a premise.
        GenboundsError: If an argument is wrong, or the arguments do not belong together.
    """
    choices = {"axes": axes, "objective": objective, "surrogate": surrogate, "device": device}
    counts = {
        "epochs": epochs,
        "batch_size": batch_size,
        "mc_draws": mc_draws,
        "mc_batch": mc_batch,
    }
    _check_options(choices | {"monte_carlo": monte_carlo}, counts | {"lr": lr, "tau": tau})
    if initial is None:
        raise NotCovered(
            "A prior needs weights that have not seen x. Give the initial ones, or those of a "
            "newly made model; or bound the model itself with hold_out_bound."
        )
    data = given(x, y, test, repeats, pretrained, Seen(prior_data, "prior_data", "prior"))
    sample, on_test, repeated = data.scored, data.test, data.checked.repeated
    checkpoint, unvouched = import_checkpoint(model, sample.shape, initial)
    predict = checkpoint.network.predictor()
    classes = max(count_classes(predict, part) for part in (sample, on_test or sample))
    claim = Claim(
        delta, delta_mc, [theorem] if isinstance(theorem, str) else [*theorem], candidates
    )
    check_premises(claim, len(sample.y))
    if prior_data is None:
        check_moved(checkpoint)
    check_own_memory(model, initial)
    general = not _takes_fast_path(checkpoint)
    if general and (before := with_initial_code(checkpoint, initial, sample.x)):
        checkpoint = before
    elif general and unvouched:
        raise NotCovered(
            f"The model holds {unvouched}, which may have seen x, and initial does not show that "
            "it did not. Give as initial a copy.deepcopy of the whole module from before training, "
            "and keep whatever learns in a parameter or with register_buffer."
        )

    prior = checkpoint.network.with_weights(checkpoint.initial)
    require_no(data.checked.objections)
    check_network(checkpoint.network, sample.x)
    if prior_data is None and not pretrained:
        remedy = f"give those examples as prior_data, or {SAY_PRETRAINED}"
        require_no(signs_of_training(prior, sample, remedy))

    schedule = Schedule(objective, surrogate, tau, epochs, batch_size, lr, shared_variance, axes)
    mc_seed = seed if mc_seed is None else mc_seed
    with use_device(device) as place:
        runtime = Runtime(place, label="certify")
        settings = PosteriorSettings(schedule, seed, general=general)
        posterior = fit_posterior(checkpoint, sample, settings, runtime)
        network = posterior.network
        estimate = estimate_error(
            network, sample, monte_carlo, mc_draws, mc_seed, runtime, mc_batch
        )
        row = stochastic_row(posterior, estimate, claim, classes, len(repeated))
        if on_test:
            sampler = sampler_for(network, on_test.x, place, mc_batch)
            row = replace(row, test_error=vote_errors(sampler, on_test.y, MIN_VOTERS, seed)[0])
    terms = data.terms(row if prior_data is None else replace(row, prior="split"))
    certified = _Stochastic(prior, posterior, estimate, sample, asdict(claim) | data.declared)
    gaussians = (network.weights, posterior.prior)
    return Certificate(
        terms["certificate"], terms["confidence"], terms, *gaussians, certified, repeated
    )
