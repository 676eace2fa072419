"""How to train, and what the loop needs from a trainer."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from genbounds.core.arrays import Array, Weights

OptimizerName = Literal["sgd", "adam", "sgld", "entropy_sgd", "entropy_sgld", "one_step"]
LossName = Literal["sigmoid_ce", "softmax_ce", "squared", "logistic", "bounded_ce"]


@dataclass(frozen=True)
class Recipe:
    optimizer: OptimizerName = "sgd"
    loss: LossName = "sigmoid_ce"
    lr: float = 0.1
    momentum: float = 0.0
    batch_size: int = 64
    shuffle: bool = False
    precision: Literal["float32", "tf32"] = "float32"
    loss_bound: float = 4.0
    snapshots: tuple[int, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    """Further keyword arguments of an optimiser from ``genbounds.optim``."""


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
    """Whether looking at a few logits is cheap, as it is not on a GPU."""

    def run_epoch(self, order: Array, seed: int) -> None:
        """One pass over the examples in this order. ``seed`` drives any noise, such as dropout."""

    def logits(self, rows: slice) -> Array:
        """Of these training examples."""

    def weights(self) -> Weights: ...

    def optimizer_state(self) -> Weights: ...

    def restore(self, weights: Weights, optimizer_state: Weights) -> None: ...
