"""Declare the settings of bounds and measures, for configs, jobs and Python calls alike."""

from typing import Annotated, Literal

from pydantic import Field

from genbounds.core.settings import Count, OpenShare, Positive, Seed, Settings
from genbounds.training.recipe import LossName, Recipe, TrainingLoss

MarginRule = Literal["target", "median", "best"]


class MarginOptions(Settings):
    """A user chooses these for the margin bounds."""

    margin_rules: Annotated[list[MarginRule], Field(min_length=1)] = Field(
        default=["median", "target"]
    )
    """How the margin γ in the bounds is chosen: `target` is the one that training aimed at,
    `median` the median training margin, and `best` the best on a grid."""
    gamma: Positive | None = None
    """The target margin. By default, `train.stop.margin`."""
    delta: OpenShare = 0.05
    """The failure probability of the column `guarantee`, and of your own bounds."""


class MeasureOptions(Settings):
    """A user chooses these for the complexity measures."""

    delta: OpenShare = 0.05
    """The δ in the PAC-Bayesian and sharpness measures, and in your own."""
    examples: Count = 5000
    """The most training examples that sharpness and curvature look at."""


class WithLoss(Settings):
    loss: TrainingLoss = "softmax_ce"
    loss_bound: float = Recipe.loss_bound


class BoundSettings(MarginOptions, WithLoss):
    bounds: list[str] = Field(default=[])
    """A job evaluates these built-in bounds."""
    with_guarantee: bool = True
    """This is false where a premise of the theorem is known to fail."""


class MeasureSettings(MeasureOptions, WithLoss):
    seed: Seed = 0


def usual_loss(outputs: int) -> LossName:
    """Guess the loss of a network that genbounds did not train."""
    return "logistic" if outputs == 1 else "softmax_ce"
