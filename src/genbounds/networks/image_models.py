"""The built-in models ``lenet`` and ``resnet``, which take images as channels × height × width."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from genbounds.core.arrays import image_shape
from genbounds.core.settings import Count
from genbounds.networks.module_architecture import ModuleArchitecture
from genbounds.networks.settings import OfImages

if TYPE_CHECKING:
    from torch import nn


class _ImageModel(OfImages, ModuleArchitecture):
    @property
    def input_shape(self) -> tuple[int, int, int]:
        return image_shape(self.shape or (self.inputs,))


class LeNet(_ImageModel):
    """LeNet-5, with ReLU and max-pooling."""

    name: Literal["lenet"] = "lenet"
    channels: Annotated[list[Count], Field(min_length=1)] = Field([6, 16])
    """The output channels of each convolution."""
    hidden: list[Count] = Field([120, 84])
    """The width of each dense hidden layer."""

    def module(self) -> "nn.Module":
        from genbounds.networks.image_modules import lenet

        return lenet(self.input_shape, self.channels, self.hidden, self.outputs, self.dropout)


class ResNet(_ImageModel):
    """A residual network with batch norm."""

    name: Literal["resnet"] = "resnet"
    channels: Annotated[list[Count], Field(min_length=1)] = Field([16, 32, 64])
    """The channels of each stage. Each stage after the first halves the height and width."""
    blocks: Count = 1
    """The residual blocks in each stage. 3 gives ResNet-20."""
    stride: Count = 1
    """The stride of the first convolution. 2 takes a quarter of the time."""

    def module(self) -> "nn.Module":
        from genbounds.networks.image_modules import resnet

        sizes = (self.input_shape[0], self.channels, self.blocks, self.stride, self.outputs)
        return resnet(*sizes, self.dropout)
