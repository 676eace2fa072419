"""The settings of the three steps to a certificate. Planning reads them, so they load no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Objective = Literal["kl", "sqrt", "linear"]
Surrogate = Literal["zero_one", "log"]
Axes = Literal["weights", "principal", "every_layer"]
Method = Literal["per_example", "whole_network"]

DEFAULT_DRAWS: dict[Method, int] = {"per_example": 500_000, "whole_network": 1000}
MC_BATCH, MC_BATCHES = 32, 16_000
"""For a general module: the examples that share a draw, and the draws, by default."""
MAX_PRINCIPAL_INPUTS = 8192  # the basis is a square matrix of this side


@dataclass(frozen=True)
class Schedule:
    """How the posterior is optimised."""

    objective: Objective = "kl"
    surrogate: Surrogate | None = None
    """By default, ``zero_one`` for the objective ``kl`` and ``log`` for the others."""
    tau: float | None = None
    epochs: int = 40
    batch_size: int | None = None
    lr: float = 0.1
    shared_variance: bool = False
    axes: Axes = "weights"
    """Along which the variances lie."""


@dataclass(frozen=True)
class PosteriorSettings:
    schedule: Schedule
    seed: int = 0
    seen: int = 0
    """If not 0, the network was trained on so many of the first examples, and is the prior's
    mean. The posterior then gets only the rest."""
    general: bool = False
    """Whether to run the module itself, in place of the fast path for ReLU chains."""


@dataclass(frozen=True)
class MonteCarloSettings:
    seed: int = 0
    draws: int | None = None
    method: Method = "per_example"
    seen: int = 0
    """As the posterior has it. It is a part of the job's key."""
    batch: int = MC_BATCH


@dataclass(frozen=True)
class SPrimeSettings:
    seed: int
    draws: int


@dataclass(frozen=True)
class Claim:
    """All of it is fixed before the data is seen."""

    delta: float = 0.025
    delta_mc: float = 0.01
    theorems: Sequence[str] = ("maurer",)
    candidates: int = 1
    """The number of certificates among which the user will choose."""


@dataclass(frozen=True)
class CertifySettings:
    claim: Claim
    classes: int
