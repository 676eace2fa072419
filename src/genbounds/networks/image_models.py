"""The built-in models ``lenet`` and ``resnet``, which take images as channels × height × width."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from genbounds.core.arrays import Shape, image_shape
from genbounds.networks.module_architecture import ModuleArchitecture

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, kw_only=True)
class _ImageModel(ModuleArchitecture):
    inputs: int
    outputs: int
    shape: Shape | None = None
    """Of an image, unless it is grey and square."""
    dropout: float = 0.0

    @property
    def input_shape(self) -> tuple[int, int, int]:
        return image_shape(self.shape or (self.inputs,))


@dataclass(frozen=True, kw_only=True)
class LeNet(_ImageModel):
    name: str = "lenet"
    channels: tuple[int, ...] = (6, 16)
    hidden: tuple[int, ...] = (120, 84)

    def module(self) -> "nn.Module":
        from genbounds.networks.image_modules import lenet

        return lenet(self.input_shape, self.channels, self.hidden, self.outputs, self.dropout)


@dataclass(frozen=True, kw_only=True)
class ResNet(_ImageModel):
    name: str = "resnet"
    channels: tuple[int, ...] = (16, 32, 64)
    blocks: int = 1
    stride: int = 1

    def module(self) -> "nn.Module":
        from genbounds.networks.image_modules import resnet

        sizes = (self.input_shape[0], self.channels, self.blocks, self.stride, self.outputs)
        return resnet(*sizes, self.dropout)
