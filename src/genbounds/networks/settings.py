"""Declare the settings that several kinds of model share."""

from typing import Annotated, ClassVar

from pydantic import Field

from genbounds.core.arrays import Shape
from genbounds.core.parts import Named, Planned
from genbounds.core.settings import Share


class ModelSettings(Named):
    closed_form: ClassVar[bool] = False
    """If so, the optimiser ``one_step`` fits it, and no other can."""

    inputs: Planned[int] = 0
    outputs: Planned[int] = 1

    @property
    def takes_images(self) -> bool:
        return False


class Trainable(ModelSettings):
    weights: str | None = None
    """A file of weights or a model's folder, from which training starts. It is the prior's mean,
    so it must not have seen the data. The seed draws what it lacks, such as a new head."""
    state: str | None = None
    """Which weights to take from files that hold several sets, as in `state_dict_ema`."""
    pretrained: bool = False
    """Whether the initial weights were trained, on other examples than this data set's. Without it,
    weights that look trained get no certificate."""


class BuiltIn(Trainable):
    dropout: Annotated[Share, Field(lt=1)] = 0.0
    """The share of hidden units that each training step drops."""


class OfImages(BuiltIn):
    shape: Planned[Shape | None] = None
    """This is the shape of an image, unless it is grey and square."""

    @property
    def takes_images(self) -> bool:
        return True
