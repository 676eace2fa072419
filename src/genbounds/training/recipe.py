"""Say how to train, and what the loop needs from a trainer."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from genbounds.core.arrays import Array, Shape, Weights
from genbounds.core.usercode import UserObject

OptimizerName = Literal[
    "sgd", "adam", "adamw", "sgld", "entropy_sgd", "entropy_sgld", "one_step", "own"
]
ScheduleName = Literal["constant", "cosine", "step"]
Augmentation = Literal["flip", "crop"]
LossName = Literal["sigmoid_ce", "softmax_ce", "squared", "logistic", "bounded_ce"]
TrainingLoss = Literal[LossName, "absolute", "next_token"]


@dataclass(frozen=True)
class Recipe:
    optimizer: OptimizerName = "sgd"
    loss: TrainingLoss = "sigmoid_ce"
    lr: float = 0.1
    momentum: float = 0.0
    batch_size: int = 64
    shuffle: bool = False
    precision: Literal["float32", "tf32", "bfloat16"] = "float32"
    loss_bound: float = 4.0
    snapshots: tuple[int, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    """These keyword arguments go to an optimiser from ``genbounds.optim``, or to the user's."""
    own_optimizer: UserObject | None = None
    weight_decay: float = 0.0
    schedule: ScheduleName = "constant"
    milestones: tuple[int, ...] = ()
    step_factor: float = 0.1
    augment: tuple[Augmentation, ...] = ()
    crop_padding: int = 4
    image: Shape | None = None
    """Inputs are reshaped to this for augmentation."""
    see_through: bool = False
    """If so, the loss gets the logits from before the output activation. Keys hold this name."""
    scale: tuple[float, float] | None = None
    """Real targets are learned less the first of these, and over the second."""
    output_bias_lr: float | None = None

    @property
    def has_margins(self) -> bool:
        """Real targets and tokens have none."""
        return not (self.scale or self.loss == "next_token")

    def rate(self, epoch: int, epochs: int) -> float:
        """Return the factor on ``lr`` in this epoch, where epochs count from 1.

        >>> [round(Recipe(schedule="cosine").rate(epoch, 4), 3) for epoch in (1, 2, 3, 4)]
        [1.0, 0.854, 0.5, 0.146]
        """
        if self.schedule == "cosine":
            return (1 + math.cos(math.pi * (epoch - 1) / epochs)) / 2
        return self.step_factor ** sum(milestone < epoch for milestone in self.milestones)


@dataclass(frozen=True)
class StopRule:
    """One of ``margin`` (with ``fraction``), ``epochs`` and ``loss`` is set."""

    max_epochs: int
    margin: float | None = None
    fraction: float = 0.99
    epochs: int | None = None
    loss: float | None = None


@dataclass(frozen=True)
class TrainingSettings:
    recipe: Recipe
    stop: StopRule
    seed: int = 0
    first: int | None = None
    """Train on this many examples only, as a prior must not see the rest."""


class Trainer(Protocol):
    on_host: bool
    """If so, reading a few logits is cheap, which on a GPU it is not."""

    def run_epoch(self, order: Array, seed: int, rate: float = 1.0) -> None:
        """Take one pass over the examples in this order, with the learning rate multiplied by
        ``rate``. ``seed`` drives any noise, such as dropout."""

    def logits(self, rows: slice) -> Array:
        """Return the logits of these training examples."""

    def weights(self) -> Weights: ...

    def optimizer_state(self) -> Weights: ...

    def restore(self, weights: Weights, optimizer_state: Weights) -> None: ...
