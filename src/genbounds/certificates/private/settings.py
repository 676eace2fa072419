"""The settings of the chain and of the bounds. Planning reads them, so they load no torch."""

from dataclasses import dataclass

from genbounds.certificates.pac_bayes.settings import Axes


@dataclass(frozen=True)
class Chain:
    tau: float
    deviation: float
    """Of the prior."""
    step_size: float
    momentum: float = 0.0
    annealing_steps: int = 0
    """Over these, the inverse temperature rises from 0 to τ, as the time to the power 1.5."""

    def tau_at(self, step: int) -> float:
        if not self.annealing_steps:
            return self.tau
        return float(self.tau * min(1.0, step / self.annealing_steps) ** 1.5)


@dataclass(frozen=True)
class GibbsSettings:
    chain: Chain
    samples: int
    prior_draws: int
    thinning: int
    axes: Axes
    batch_size: int
    loss_bound: float
    seed: int
    epoch: int | None
    """The snapshot that is the prior's mean, if it is not the final weights."""
    see_through: bool = False
    """As in training."""


@dataclass(frozen=True)
class PrivateClaim:
    delta: float
    epsilon: float
    m: int
    classes: int
