"""Declare the keys under `train`, for each optimiser."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from genbounds.core.errors import GenboundsError
from genbounds.core.settings import (
    Count,
    Distinct,
    OpenShare,
    Positive,
    Settings,
    Share,
    by_name,
    problem,
)
from genbounds.training.recipe import Augmentation, Recipe, ScheduleName, StopRule, TrainingLoss


class Stop(Settings):
    """When training has converged. Give one of `margin`, `epochs` and `loss`."""

    margin: Positive | None = None
    """Stop once `fraction` of the training set has at least this margin, γ*."""
    fraction: Annotated[Share, Field(gt=0)] = 0.99
    """The share of the training set that must reach `margin`."""
    epochs: Count | None = None
    """Stop after this many epochs."""
    loss: Positive | None = None
    """Stop once the mean training loss is at most this."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if [self.margin, self.epochs, self.loss].count(None) != 2:
            raise problem("give exactly one of margin, epochs and loss, as in {epochs: 20}.")
        if self.margin is None and self.fraction != Stop.model_fields["fraction"].default:
            raise problem("it goes with margin only. Remove it.", "fraction")
        return self


IN_RECIPE = ("lr", "momentum", "weight_decay", "output_bias_lr")
NotNegative = Annotated[float, Field(ge=0)]
BelowOne = Annotated[Share, Field(lt=1)]


class TrainSettings(Settings):
    """The keys that every optimizer takes."""

    optimizer: str = "sgd"
    """`sgd`, `adam`, `adamw`, `sgld`, `entropy_sgd`, `entropy_sgld`, `one_step` or
    `file.py:function`."""
    loss: TrainingLoss = "sigmoid_ce"
    """`logistic` gives a two-class network one output; the others, one for each class. Real targets
    take `absolute` or `squared`, and language models `next_token`, by default as their risk."""
    loss_bound: Annotated[Positive, Field(ge=1, le=30)] = 4.0
    """The largest value of `bounded_ce`."""
    batch_size: Count = 64
    """The last batch of an epoch may be shorter."""
    shuffle: bool = False
    """Whether each epoch takes the examples in a new order."""
    stop: Stop = Stop(epochs=20)
    """When to stop, by the keys under `train.stop`. An epoch is one pass over the data, inner steps
    included."""
    max_epochs: Count | None = None
    """A run that has not converged after this many epochs stops, and is marked. By default it is
    1,000, or `stop.epochs`."""
    snapshots: Annotated[list[Count], Distinct] = Field(default=[])
    """The epochs after which the weights are saved as well."""
    precision: Literal["float32", "tf32", "bfloat16"] = "float32"
    """`tf32` lets a GPU train with reduced-precision matrix products, and `bfloat16` lets any
    device that has instructions for it. Scoring is always in full precision."""
    schedule: ScheduleName = "constant"
    """How the learning rate changes by epoch. `cosine` falls to zero at the last epoch."""
    milestones: Annotated[list[Count], Distinct] = Field(default=[])
    """For `step`, the epochs after which the rate falls. By default at 50% and 75% of them."""
    step_factor: OpenShare = 0.1
    """The factor by which the learning rate is multiplied at each of those epochs."""
    augment: Annotated[list[Augmentation], Distinct] = Field(default=[])
    """Any of `flip` and `crop`, for images. Bounds are about the images without augmentation."""
    crop_padding: Count = 4
    """The furthest that a crop shifts an image, in pixels."""

    @model_validator(mode="after")
    def _nothing_unused(self) -> Self:
        for key, needs, is_used in (
            ("milestones", "schedule: step", self.schedule == "step"),
            ("step_factor", "schedule: step", self.schedule == "step"),
            ("crop_padding", "augment: [crop]", "crop" in self.augment),
        ):
            if not is_used and getattr(self, key) != TrainSettings.model_fields[key].default:
                raise problem(f"it goes with {needs} only. Remove it.", key)
        has_end = self.stop.epochs or self.max_epochs
        if self.schedule != "constant" and not (has_end or self.milestones):
            raise problem("it needs to know the last epoch. Set max_epochs.", "schedule")
        return self

    def epoch_limit(self) -> int:
        limits = [limit for limit in (self.max_epochs, self.stop.epochs) if limit]
        return min(limits, default=1000)

    def snapshot_epochs(self) -> list[int]:
        return [epoch for epoch in self.snapshots if epoch < self.epoch_limit()]

    def check_length(self, m: int) -> None:
        """Raise GenboundsError if training on this many examples would never move the weights."""

    def options(self, m: int) -> dict[str, Any]:
        """Return the optimiser's own arguments, for a training set of this size."""
        return self.model_dump(exclude={*TrainSettings.model_fields, *IN_RECIPE})

    def recipe(self, m: int) -> Recipe:
        """Build the recipe. A snapshot that cannot be reached is dropped, to keep it out of
        keys."""
        shared = self.model_dump(include={*TrainSettings.model_fields, *IN_RECIPE})
        del shared["stop"], shared["max_epochs"], shared["snapshots"]
        if self.schedule == "step" and not self.milestones:
            shared["milestones"] = [math.ceil(share * self.epoch_limit()) for share in (0.5, 0.75)]
        shared |= {key: tuple(shared[key]) for key in ("milestones", "augment")}
        return Recipe(**shared, snapshots=tuple(self.snapshot_epochs()), options=self.options(m))

    def stop_rule(self) -> StopRule:
        return StopRule(self.epoch_limit(), **self.stop.model_dump())


class Sgd(TrainSettings):
    """Stochastic gradient descent."""

    optimizer: Literal["sgd"] = "sgd"
    lr: Positive = 0.1
    """The learning rate."""
    momentum: BelowOne = 0.0
    """Heavy-ball momentum."""
    weight_decay: NotNegative = 0.0
    """This multiple of the weights is added to the gradient."""
    output_bias_lr: Positive | None = None
    """A learning rate of its own for the bias of an `mlp`'s last layer."""


class Adam(TrainSettings):
    """Adam, with torch's other defaults."""

    optimizer: Literal["adam"]
    lr: Positive = 0.001
    """The learning rate."""
    weight_decay: NotNegative = 0.0
    """This multiple of the weights is added to the gradient."""


class AdamW(TrainSettings):
    """Adam with decoupled weight decay."""

    optimizer: Literal["adamw"]
    lr: Positive = 0.001
    """The learning rate."""
    weight_decay: NotNegative = 0.01
    """Each step shrinks the weights by this times the learning rate."""


class OwnOptimizer(TrainSettings):
    """Your own function of the parameters, which returns a `torch.optim.Optimizer`."""

    optimizer: str = Field(pattern=r"\.py:")
    lr: Positive | None = None
    """The learning rate, which is passed to your function if it is given."""
    args: dict[str, JsonValue] = Field({})
    """Your function's other keyword arguments."""

    def recipe(self, m: int) -> Recipe:
        options = self.args if self.lr is None else self.args | {"lr": self.lr}
        return replace(super().recipe(m), optimizer="own", lr=Recipe.lr, options=options)


class OneStep(TrainSettings):
    """Fits the models `linear` and `exponential` in closed form, and takes no other key."""

    optimizer: Literal["one_step"]

    @model_validator(mode="after")
    def _alone(self) -> Self:
        for key in sorted(self.model_fields_set - {"optimizer"}):
            if getattr(self, key) != OneStep.model_fields[key].default:
                raise problem("the optimizer one_step takes no other setting. Remove it.", key)
        return self


class Langevin(TrainSettings):
    loss: TrainingLoss = "softmax_ce"
    """It means the same as for `sgd`, but has another default."""
    batch_size: Count = 128
    """It means the same as for `sgd`, but has another default."""
    shuffle: bool = True
    """It means the same as for `sgd`, but has another default."""

    @model_validator(mode="after")
    def _own_rates(self) -> Self:
        if self.schedule != "constant":
            raise problem(f"{self.optimizer} sets its own rates. Remove it.", "schedule")
        return self


class Sgld(Langevin):
    """Stochastic gradient Langevin dynamics."""

    optimizer: Literal["sgld"]
    lr: Positive = 0.1
    """Step t has the rate η = lr·t^(−decay)."""
    decay: NotNegative = 0.0
    """The exponent by which `lr` falls over the steps."""
    thermal_noise: NotNegative = 1e-3
    """Each step adds noise of the standard deviation √η times this."""


class LocalEntropy(Langevin):
    inner_steps: Count = 20
    """L, the Langevin steps in an outer step."""
    average: BelowOne = 0.75
    """The weight of the old value in the chain's running mean."""

    def check_length(self, m: int) -> None:
        steps = math.ceil(m / self.batch_size) * self.epoch_limit()
        if steps < self.inner_steps:
            raise GenboundsError(
                f"on {m:,} examples, all epochs make {steps} steps, and the weights first move "
                f"after {self.inner_steps}. Use more epochs, a smaller batch_size or fewer "
                "inner_steps."
            )


class EntropySgd(LocalEntropy):
    """Entropy-SGD."""

    optimizer: Literal["entropy_sgd"]
    lr: Positive = 1.0
    """The learning rate of the outer step."""
    momentum: BelowOne = 0.9
    """Nesterov momentum, in the outer step."""
    inner_lr: Positive = 0.1
    """The learning rate of the inner steps."""
    thermal_noise: NotNegative = 1e-4
    """The thermal noise of the inner steps."""
    gamma: Positive = 1e-4
    """The first scope γ."""
    scoping: NotNegative = 1e-3
    """γ grows by this fraction in each outer step."""


class EntropySgld(LocalEntropy):
    """Entropy-SGLD."""

    optimizer: Literal["entropy_sgld"]
    loss: TrainingLoss = "bounded_ce"
    """It means the same as for `sgd`, but has another default."""
    lr: Positive = 1.0
    """Outer step t has the rate lr·t^(−decay)."""
    decay: NotNegative = 0.6
    """The exponent by which `lr` falls over the steps."""
    inner_lr: Positive = 1.0
    """Inner step i has the rate inner_lr·i^(−inner_decay)."""
    inner_decay: NotNegative = 1.0
    """The exponent by which `inner_lr` falls over the inner steps."""
    tau: Positive | None = None
    """The inverse temperature τ. By default √m."""
    thermal_noise: Positive | None = None
    """Another way to give τ, which is 2 over the square of this."""
    beta: Positive = 1.0
    """The weights are sampled from exp(β × local entropy)."""
    gamma: Positive = 1.0
    """The prior around the weights has the variance 1/(τγ)."""

    @model_validator(mode="after")
    def _one_temperature(self) -> Self:
        if self.tau is not None and self.thermal_noise is not None:
            raise problem("tau and thermal_noise set the same thing. Remove one.", "tau")
        return self

    def inverse_temperature(self, m: int) -> float:
        return 2 / self.thermal_noise**2 if self.thermal_noise else self.tau or math.sqrt(m)

    def options(self, m: int) -> dict[str, Any]:
        options = super().options(m) | {"tau": self.inverse_temperature(m)}
        del options["thermal_noise"]
        return options


OPTIMIZERS: dict[str, type[Settings]] = {
    "sgd": Sgd,
    "adam": Adam,
    "adamw": AdamW,
    "sgld": Sgld,
    "entropy_sgd": EntropySgd,
    "entropy_sgld": EntropySgld,
    "one_step": OneStep,
}
Train = Annotated[
    Sgd | Adam | AdamW | Sgld | EntropySgd | EntropySgld | OneStep | OwnOptimizer,
    by_name(OPTIMIZERS, OwnOptimizer, key="optimizer", default="sgd"),
]
