"""How examples are picked and learned. Planning reads these, so they load no torch."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from genbounds.core.usercode import UserObject
from genbounds.training.recipe import Recipe

Order = Literal["worst", "nearest", "random"]


@dataclass(frozen=True)
class PickRule:
    """All of it is fixed before the data is seen."""

    order: Order = "worst"
    margin: float = 0.0
    """An example is bad, and may be picked, unless its margin is above this."""
    first: int = 5
    """Of each class, in round 0."""
    growth: float = 0.02
    max_picks: int = 4000
    stops: tuple[int, ...] = ()
    """Numbers of picks, ascending. Without any, every round is a candidate."""
    seed: int = 0

    @property
    def limit(self) -> int:
        return self.stops[-1] if self.stops else self.max_picks

    def round_size(self, picks: int) -> int:
        return min(max(1, math.floor(self.growth * picks)), max(0, self.limit - picks))

    def nats(self, round_number: int) -> float:
        """The price of choosing this round. The shares 1/((t + 1)(t + 2)) sum to 1."""
        return math.log(len(self.stops) or (round_number + 1) * (round_number + 2))


@dataclass(frozen=True)
class KernelSettings:
    bandwidth: float | None = None
    """By default, the median distance among the picks of round 0."""
    ridge: float = 0.01


@dataclass(frozen=True)
class RoundTraining:
    recipe: Recipe
    epochs: int


@dataclass(frozen=True)
class PickSettings:
    rule: PickRule
    classes: int
    kernel: KernelSettings | None = None
    training: RoundTraining | None = None
    """One of these two is set."""


def with_optimizer(settings: PickSettings, own: UserObject | None) -> PickSettings:
    """A user's optimiser reaches a job apart from its settings."""
    if settings.training is None:
        return settings
    recipe = replace(settings.training.recipe, own_optimizer=own)
    return replace(settings, training=replace(settings.training, recipe=recipe))
