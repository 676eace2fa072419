"""The settings of each model."""

from typing import Annotated, ClassVar, Literal, Self

import msgspec
from pydantic import Field, JsonValue, model_validator

from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.mlp import Initialisation
from genbounds.networks.network import Architecture
from genbounds.pipeline.settings.base import Count, Settings, by_name, problem
from genbounds.pipeline.settings.front_end import FrontEnd


class ModelSettings(Settings):
    closed_form: ClassVar[bool] = False
    """Whether it is fitted by the optimiser ``one_step``, and by no other."""
    takes_images: ClassVar[bool] = False

    name: str

    def architecture(self, inputs: int, outputs: int) -> Architecture:
        settings = self.model_dump(exclude={"front_end"}) | {"inputs": inputs, "outputs": outputs}
        return msgspec.convert(settings, ARCHITECTURES[self.name])


class Mlp(ModelSettings):
    """A ReLU network of any depth."""

    name: Literal["mlp"]
    hidden: list[Count] = Field([1000])
    """The width of each hidden layer. `[]` gives a linear classifier."""
    bias: bool = True
    """Whether layers have biases."""
    init: Initialisation = "xavier"
    """Nagarajan and Kolter's initialisation, Dziugaite and Roy's, or zeros for a linear one."""
    front_end: FrontEnd | None = None
    """Fixed features of each image, by `name`, which the network takes in place of pixels."""

    @model_validator(mode="after")
    def _trainable(self) -> Self:
        if self.init == "zeros" and self.hidden:
            raise problem("hidden layers of zeros never learn. Use xavier, or hidden: [].", "init")
        return self


class Cnn(ModelSettings):
    """Strided convolutions with no padding, then dense layers, with ReLU between all."""

    takes_images = True

    name: Literal["cnn"]
    channels: Annotated[list[Count], Field(min_length=1)] = Field([16, 32])
    """The output channels of each convolution."""
    kernel: Count = 5
    """The side of every kernel."""
    stride: Count = 2
    """Of every convolution."""
    hidden: list[Count] = Field([])
    """The width of each dense hidden layer."""
    bias: bool = True
    """Whether layers have biases."""


class Linear(ModelSettings):
    """A linear classifier after one gradient step from zero."""

    closed_form = True

    name: Literal["linear"]


class Exponential(ModelSettings):
    """Infinitely many exponential units, after one gradient step."""

    closed_form = True

    name: Literal["exponential"]


class OwnModel(ModelSettings):
    """Your own `torch.nn.Module`."""

    name: str = Field(pattern=r"\.py:")
    """`file.py:name`: a class, or a function that returns a module."""
    args: dict[str, JsonValue] = Field({})
    """Its keyword arguments. `inputs` and `outputs` are filled in if it takes them."""


MODELS: dict[str, type[Settings]] = {
    "mlp": Mlp,
    "cnn": Cnn,
    "linear": Linear,
    "exponential": Exponential,
}
Model = Annotated[Mlp | Cnn | Linear | Exponential | OwnModel, by_name(MODELS, OwnModel)]
