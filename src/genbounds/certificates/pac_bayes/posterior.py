"""A stochastic network, the posterior that holds one, and the estimates of its error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from genbounds.certificates.pac_bayes.gaussian import Gaussian
from genbounds.core.arrays import Weights
from genbounds.core.program import Program
from genbounds.networks.layers import Layer
from genbounds.networks.network import Architecture


@dataclass(frozen=True)
class StochasticNetwork:
    """A ReLU chain that draws new weights for each prediction."""

    layers: Sequence[Layer]
    weights: Gaussian


@dataclass(frozen=True)
class StochasticModule:
    """Any module, in evaluation mode, with some parameters drawn and all else as in the prior."""

    architecture: Architecture | None
    """None where it is only read, and not run."""
    prior_state: Weights
    """The prior's whole ``state_dict``."""
    weights: Gaussian
    program: Program | None = None
    """What it computes, for an audit."""


@dataclass(frozen=True)
class Posterior:
    network: StochasticNetwork | StochasticModule
    prior: Gaussian
    shared_variance: bool
    """Whether the prior has one variance in all, and not one for each array."""
    seen: int
    """How many of the sample's first examples the prior's mean was trained on."""
    curve: Weights
    """A rough ``error`` and ``kl`` for each epoch of its optimisation."""


@dataclass(frozen=True)
class Estimate:
    """``errors`` out of ``passes`` × ``n`` predictions on the ``n`` scored examples."""

    method: str
    n: int
    passes: int
    errors: int

    @property
    def error(self) -> float:
        return self.errors / (self.passes * self.n)

    @property
    def draws(self) -> int:
        """Independent ones. A network that is shared by a whole pass counts once."""
        return self.passes * self.n if self.method == "per_example" else self.passes


@dataclass(frozen=True)
class BatchEstimate(Estimate):
    """Each batch of a pass had a network of its own."""

    batch: int
    histogram: Sequence[int]
    """How many batches had 0, 1, ..., ``batch`` errors."""

    @property
    def draws(self) -> int:
        return self.passes * math.ceil(self.n / self.batch)


@dataclass(frozen=True)
class Scores:
    """The estimate that a certificate rests on, and the errors that are shown beside it."""

    estimate: Estimate
    seed: int | None
    """Of the estimate's draws."""
    test_error: float
    vote_test_error: float
    voters: int
    prior_error: float | None = None
    """Of a trained prior's mean, on the scored examples."""
    prior_test_error: float | None = None
