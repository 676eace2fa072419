"""The settings of each model."""

import math
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, JsonValue, model_validator

from genbounds.config.base import Count, Settings, by_name, problem
from genbounds.config.front_end import FrontEnd
from genbounds.errors import GenboundsError
from genbounds.models.cnn import weight_shapes
from genbounds.models.convolution import output_side

MOST_PARAMETERS = 250_000_000


class ModelSettings(Settings):
    module: ClassVar[str]
    closed_form: ClassVar[bool] = False
    """Whether it is fitted by the optimiser ``one_step``, and by no other."""

    name: str

    def parameters(self, inputs: int, outputs: int) -> int:
        return inputs * outputs

    def products(self, inputs: int, outputs: int) -> int:
        """Multiplications for one example. Raises GenboundsError if the inputs do not fit."""
        return self.parameters(inputs, outputs)


def image_side(inputs: int) -> int:
    side = math.isqrt(inputs)
    if side**2 != inputs or side < 2:
        raise GenboundsError(
            f"it takes square grey images, and {inputs:,} numbers an example make no square. "
            "Use such data, or a plain mlp."
        )
    return side


class Mlp(ModelSettings):
    """A ReLU network of any depth."""

    module = "genbounds.models.mlp"

    name: Literal["mlp"]
    hidden: list[Count] = Field([1000])
    """The width of each hidden layer. `[]` gives a linear classifier."""
    bias: bool = True
    """Whether layers have biases."""
    init: Literal["xavier", "truncated_normal", "zeros"] = "xavier"
    """Nagarajan and Kolter's initialisation, Dziugaite and Roy's, or zeros for a linear one."""
    front_end: FrontEnd | None = None
    """Fixed features of each image, by `name`, which the network takes in place of pixels."""

    @model_validator(mode="after")
    def _trainable(self) -> Self:
        if self.init == "zeros" and self.hidden:
            raise problem("hidden layers of zeros never learn. Use xavier, or hidden: [].", "init")
        return self

    def parameters(self, inputs: int, outputs: int) -> int:
        return sum((a + self.bias) * b for a, b in pairwise([inputs, *self.hidden, outputs]))


class Cnn(ModelSettings):
    """Strided convolutions with no padding, then dense layers, with ReLU between all."""

    module = "genbounds.models.cnn"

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

    def _shapes(self, inputs: int, outputs: int) -> list[tuple[int, ...]]:
        spec = self.model_dump() | {"inputs": inputs, "outputs": outputs}
        return [shape for _, shape in weight_shapes(spec)]

    def parameters(self, inputs: int, outputs: int) -> int:
        return sum(math.prod(s) + self.bias * s[0] for s in self._shapes(inputs, outputs))

    def products(self, inputs: int, outputs: int) -> int:
        side, total = image_side(inputs), 0
        for number, shape in enumerate(self._shapes(inputs, outputs), start=1):
            if len(shape) == 4 and side < self.kernel:
                raise GenboundsError(
                    f"convolution {number} gets maps of side {side}, less than its kernel. Use "
                    "fewer convolutions, a smaller kernel or a smaller stride."
                )
            side = output_side(side, self.kernel, self.stride) if len(shape) == 4 else 1
            total += math.prod(shape) * side**2
        return total


class Linear(ModelSettings):
    """A linear classifier after one gradient step from zero."""

    module = "genbounds.models.linear"
    closed_form = True

    name: Literal["linear"]


class Exponential(ModelSettings):
    """Infinitely many exponential units, after one gradient step."""

    module = "genbounds.models.exponential"
    closed_form = True

    name: Literal["exponential"]


class OwnModel(ModelSettings):
    """Your own `torch.nn.Module`."""

    module = "genbounds.models.custom"

    name: str = Field(pattern=r"\.py:")
    """`file.py:name`: a class, or a function that returns a module."""
    args: dict[str, JsonValue] = Field({})
    """Its keyword arguments. `inputs` and `outputs` are filled in if it takes them."""

    def parameters(self, inputs: int, outputs: int) -> int:
        return 2_000_000  # a guess, for resources: counting would need torch


MODELS: dict[str, type[Settings]] = {
    "mlp": Mlp,
    "cnn": Cnn,
    "linear": Linear,
    "exponential": Exponential,
}
Model = Annotated[Mlp | Cnn | Linear | Exponential | OwnModel, by_name(MODELS, OwnModel)]
