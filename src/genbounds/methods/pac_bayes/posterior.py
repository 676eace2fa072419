"""A posterior and the estimates of its error, in memory and as they are stored."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Self

from genbounds.certificates.method import Fit, Result
from genbounds.certificates.subsample import Subsample
from genbounds.core.arrays import Array, Weights
from genbounds.core.program import Program
from genbounds.methods.pac_bayes.gaussian import Gaussian, grid_indices, grid_nats
from genbounds.methods.pac_bayes.weighted import WeightedEstimate
from genbounds.networks.layers import Layer
from genbounds.networks.network import Architecture, Network
from genbounds.store.graph import WithGraph, graph_entries
from genbounds.store.hdf5 import Entries, Stored

if TYPE_CHECKING:
    from genbounds.networks.forward import Forward


@dataclass(frozen=True)
class StochasticNetwork:
    """A ReLU chain that draws new weights for each prediction."""

    layers: Sequence[Layer]
    weights: Gaussian


@dataclass(frozen=True)
class StochasticModule:
    """Any module, in evaluation mode, with some parameters drawn and all else as in the prior."""

    architecture: Architecture | None
    """This is None where the module is only read, and not run."""
    prior_state: Weights
    """This is the prior's whole ``state_dict``."""
    weights: Gaussian
    program: Program | None = None
    """An audit runs this in place of the module."""
    forwards: "dict[str, Forward]" = field(default_factory=dict, compare=False, repr=False)
    """By device, these hold a frozen body and its features, so that later steps reuse them."""


@dataclass(frozen=True)
class Diverged(Fit):
    """Training diverged, so there was nothing to fit."""

    seen: int

    @property
    def prior_name(self) -> str:
        return "split" if self.seen else "initialisation"

    def entries(self) -> Entries:
        return Entries({}, {"diverged": True, "seen": self.seen})


@dataclass(frozen=True)
class Posterior(Fit):
    network: StochasticNetwork | StochasticModule
    prior: Gaussian
    shared_variance: bool
    """If so, the prior has one variance in all, and not one for each array."""
    seen: int
    """The prior's mean was trained on so many of the sample's first examples."""
    curve: Weights
    """It has a rough ``error`` and ``kl`` for each epoch of the optimisation."""
    prior_name: str = "initialisation"
    template: Network | None = None
    """A drawn network is this one with other weights."""
    variance_choices: int = 1
    """This is 2 if the data decided between one variance and one for each array."""

    @property
    def posterior(self) -> Gaussian:
        return self.network.weights

    def prior_nats(self) -> float:
        """Return the price of choosing this prior."""
        indices = grid_indices(self.prior, self.shared_variance)
        return grid_nats(indices) + math.log(self.variance_choices)

    def is_costly(self) -> bool:
        from genbounds.networks.inputs import is_costly

        architecture = getattr(self.network, "architecture", None)
        return architecture is not None and is_costly(architecture.module())

    def outputs(self, x: Array) -> Array:
        from genbounds.methods.pac_bayes.monte_carlo import sampler_for

        return sampler_for(self.network, x, "cpu").per_example().numpy()

    def draw(self) -> Any:
        from genbounds.methods.pac_bayes.sampler import drawn_weights, with_weights

        assert self.template is not None
        return with_weights(self.template.module().eval(), drawn_weights(self.posterior))

    def entries(self) -> Entries:
        """A module also stores the arrays that it does not draw, as ``fixed``."""
        arrays: dict[str, Any] = {"curve": self.curve}
        for name, gaussian in (("posterior", self.posterior), ("prior", self.prior)):
            arrays[name] = {part: weights for part, weights in vars(gaussian).items() if weights}
        if isinstance(network := self.network, StochasticModule):
            state = network.prior_state.items()
            arrays["fixed"] = {name: array for name, array in state if name not in self.prior.mean}
        graph = network.program if isinstance(network, StochasticModule) else network.layers
        attributes = {"seen": self.seen, "shared_variance": self.shared_variance, "diverged": False}
        attributes["variance_choices"] = self.variance_choices
        return graph_entries(graph) | Entries(arrays, attributes)


def read_posterior(file: WithGraph, architecture: Architecture | None) -> Posterior | Diverged:
    """A general module needs its architecture if it is to be run."""
    start = Diverged(file.attribute("seen"))
    if file.attribute("diverged"):
        return start
    gaussian, prior = (
        Gaussian(**{part: file.group(f"{name}/{part}") for part in file.names(name)})
        for name in ("posterior", "prior")
    )
    network: StochasticNetwork | StochasticModule
    if file.is_chain():
        network, state = StochasticNetwork(file.layers("posterior/mean"), gaussian), prior.mean
    else:
        state = file.group("fixed") | prior.mean if architecture else {}
        network = StochasticModule(architecture, state, gaussian, file.program())
    is_shared, curve = file.attribute("shared_variance"), file.group("curve")
    template = Network(architecture, state) if architecture else None
    choices = file.attribute("variance_choices", 1)
    return Posterior(
        network, prior, is_shared, start.seen, curve, start.prior_name, template, choices
    )


@dataclass(frozen=True)
class Estimate:
    """There were ``errors`` in ``passes`` × ``n`` predictions on the ``n`` scored examples."""

    method: str
    n: int
    passes: int
    errors: int

    @property
    def error(self) -> float:
        return self.errors / (self.passes * self.n)

    @property
    def draws(self) -> int:
        """Count the independent draws. A network that a whole pass shares counts once."""
        return self.passes * self.n if self.method == "per_example" else self.passes


@dataclass(frozen=True)
class BatchEstimate(Estimate):
    """Each batch of a pass had a network of its own."""

    batch: int
    histogram: Sequence[int]
    """This counts the batches that had 0, 1, ..., ``batch`` errors."""

    @property
    def draws(self) -> int:
        return self.passes * math.ceil(self.n / self.batch)


@dataclass(frozen=True)
class Scores(Result):
    """A certificate rests on the estimate. The other errors are shown beside it."""

    estimate: Estimate | WeightedEstimate | Subsample
    seed: int | None = None
    test_error: float | None = None
    vote_test_error: float | None = None
    voters: int = 0
    prior_error: float | None = None
    """This is the error of a trained prior's mean on the scored examples."""
    prior_test_error: float | None = None
    test_means: list[float | None] | None = None
    """Beside a weighted estimate, these two are the test errors of the strata."""
    prior_test_means: list[float | None] | None = None
    prior_losses: Array | None = None
    """There, these are the losses of the prior's mean on the scored rows."""

    def entries(self) -> Entries:
        found = {k: value for k, value in asdict(self).items() if value is not None}
        arrays = {} if self.prior_losses is None else {"losses": found.pop("prior_losses")}
        return Entries(arrays, found)

    @classmethod
    def read(cls, file: Stored) -> Self:
        given = {k: value for k, value in file.attributes().items() if k in cls.__annotations__}
        found = {k: json.loads(v) if isinstance(v, str) else v for k, v in given.items()}
        made = found.pop("estimate")
        by_field = {"draws": Subsample, "sums": WeightedEstimate, "batch": BatchEstimate}
        kind = next((kind for name, kind in by_field.items() if name in made), Estimate)
        return cls(kind(**made), **found, prior_losses=file.array_if_any("losses"))
