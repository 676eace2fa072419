"""Declare the keys under `model`, for each kind of model."""

from typing import Annotated, ClassVar, Literal, Self

import msgspec
from pydantic import Field, JsonValue, model_validator

from genbounds.core.arrays import Shape
from genbounds.core.settings import Count, Settings, Share, by_name, problem
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.mlp import Initialisation
from genbounds.networks.network import Architecture
from genbounds.pipeline.settings.front_end import FrontEnd


class ModelSettings(Settings):
    closed_form: ClassVar[bool] = False
    """If so, the optimiser ``one_step`` fits it, and no other can."""

    name: str

    @property
    def takes_images(self) -> bool:
        return False

    def architecture(self, inputs: int, outputs: int, shape: Shape | None = None) -> Architecture:
        sizes = {"inputs": inputs, "outputs": outputs, "shape": shape}
        return msgspec.convert(self.model_dump() | sizes, ARCHITECTURES[self.name])


class Trainable(ModelSettings):
    weights: str | None = None
    """A `.pt`, `.ckpt` or `.safetensors` file from which training starts. It is the prior's mean,
    so it must not have seen the data. The seed draws what it lacks, such as a new head."""
    pretrained: bool = False
    """Whether the initial weights were trained, on other examples than this data set's. Without it,
    weights that look trained get no certificate."""


class BuiltIn(Trainable):
    dropout: Annotated[Share, Field(lt=1)] = 0.0
    """The share of hidden units that each training step drops."""


class OfImages(BuiltIn):
    @property
    def takes_images(self) -> bool:
        return True


class Mlp(BuiltIn):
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


class Cnn(OfImages):
    """Strided convolutions with no padding, then dense layers, with ReLU between all."""

    name: Literal["cnn"]
    channels: Annotated[list[Count], Field(min_length=1)] = Field([16, 32])
    """The output channels of each convolution."""
    width: Count | None = None
    """The channels of every convolution. With `depth` it replaces `channels`, for sweeps."""
    depth: Annotated[Count, Field(le=100)] | None = None
    """The number of convolutions, each with `width` channels."""
    kernel: Count = 5
    """The side of every kernel."""
    stride: Count = 2
    """The stride of every convolution."""
    hidden: list[Count] = Field([])
    """The width of each dense hidden layer."""
    bias: bool = True
    """Whether layers have biases."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if (self.width is None) != (self.depth is None):
            raise problem(
                "width and depth go together. Add it.", "depth" if self.width else "width"
            )
        if self.width and self.channels != Cnn.model_fields["channels"].default:
            raise problem("width and depth set them already. Remove it.", "channels")
        return self

    def architecture(self, inputs: int, outputs: int, shape: Shape | None = None) -> Architecture:
        channels = [self.width] * self.depth if self.depth else self.channels
        listed = self.model_copy(update={"channels": channels})
        return ModelSettings.architecture(listed, inputs, outputs, shape)


class LeNet(OfImages):
    """LeNet-5, with ReLU and max-pooling."""

    name: Literal["lenet"]
    channels: Annotated[list[Count], Field(min_length=1)] = Field([6, 16])
    """The output channels of each convolution."""
    hidden: list[Count] = Field([120, 84])
    """The width of each dense hidden layer."""


class ResNet(OfImages):
    """A residual network with batch norm."""

    name: Literal["resnet"]
    channels: Annotated[list[Count], Field(min_length=1)] = Field([16, 32, 64])
    """The channels of each stage. Each stage after the first halves the height and width."""
    blocks: Count = 1
    """The residual blocks in each stage. 3 gives ResNet-20."""
    stride: Count = 1
    """The stride of the first convolution. 2 takes a quarter of the time."""


class Linear(ModelSettings):
    """A linear classifier after one gradient step from zero."""

    closed_form = True

    name: Literal["linear"]


class Exponential(ModelSettings):
    """Infinitely many exponential units, after one gradient step."""

    closed_form = True

    name: Literal["exponential"]


class OwnModel(Trainable):
    """Your own `torch.nn.Module`."""

    name: str = Field(pattern=r"\.py:")
    """`file.py:name`: a class, or a function that returns a module."""
    args: dict[str, JsonValue] = Field({})
    """Its keyword arguments. `inputs`, `outputs` and `shape` are filled in if it takes them."""
    input: Literal["flat", "shaped"] = "flat"
    """`flat` gives it rows. `shaped` gives images as (N, C, H, W), or the shape in `data.shape`."""

    @property
    def takes_images(self) -> bool:
        return self.input == "shaped"


MODELS: dict[str, type[Settings]] = {
    "mlp": Mlp,
    "cnn": Cnn,
    "lenet": LeNet,
    "resnet": ResNet,
    "linear": Linear,
    "exponential": Exponential,
}
Model = Annotated[
    Mlp | Cnn | LeNet | ResNet | Linear | Exponential | OwnModel, by_name(MODELS, OwnModel)
]
