"""Describe a network as typed steps with their effective weights, which the norm bounds read.

Signal 0 is the input, and signal i is what step i, counted from 1, gives. Each is a flat row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from genbounds.core.arrays import Array, Weights
from genbounds.core.errors import NotCovered
from genbounds.networks.layers import Convolution, Dense, Layer


@dataclass(frozen=True)
class Diagonal:
    """It scales each channel, as a batch norm does that could not be folded into a layer."""

    channels: int
    positions: int

    @property
    def inputs(self) -> int:
        return self.channels * self.positions

    outputs = inputs


@dataclass(frozen=True, kw_only=True)
class _Step:
    name: str
    """Messages use this name, such as ``layer 2 (MaxPool2d)``."""
    sources: tuple[int, ...]
    size: int
    """The step gives this many numbers for one example."""
    operation: str = ""
    """A traced step has the name of its torch function here."""
    module: str = ""
    """This names the submodule that called that function."""


@dataclass(frozen=True, kw_only=True)
class Learned(_Step):
    """This step is an affine map. Its bias has one entry for each channel."""

    layer: Layer | Diagonal
    weight: Array = field(compare=False)
    bias: Array | None = field(compare=False)
    stored: bool = False
    """This is true if the arrays are the layer's own parameters, and not derived from them."""


@dataclass(frozen=True, kw_only=True)
class Fixed(_Step):
    """This step has no weights, like an activation or pooling."""

    lipschitz: float = 1.0
    """This is an upper bound on the Lipschitz constant in the ℓ₂ norm."""
    homogeneous: bool = False
    """This is true if it acts on each number alone, with f(cz) = c·f(z) for all c > 0."""
    keeps_zero: bool = True
    is_relu: bool = False


@dataclass(frozen=True, kw_only=True)
class Merge(_Step):
    """This step adds two signals, as at the end of a skip, or concatenates several."""

    adds: bool


@dataclass(frozen=True, kw_only=True)
class Unsupported(_Step):
    """No norm bound covers this step, which matters only if the logits depend on it."""

    reason: str


Step = Learned | Fixed | Merge
Traced = Step | Unsupported


def chain_steps(layers: Sequence[Layer], weights: Weights) -> list[Step]:
    steps: list[Step] = []
    for layer in layers:
        if steps:
            sources, size = (len(steps),), layer.inputs
            steps.append(
                Fixed(name="ReLU", sources=sources, size=size, homogeneous=True, is_relu=True)
            )
        weight, bias = layer.arrays(weights)
        steps.append(
            Learned(
                name=f"layer {layer.prefix[:-1]}",
                sources=(len(steps),),
                size=layer.outputs,
                layer=layer,
                weight=weight,
                bias=bias,
                stored=True,
            )
        )
    return steps


def relu_chain(steps: Sequence[Step]) -> list[Layer]:
    """Return the layers if only ReLUs stand between them, or else raise NotCovered."""
    layers: list[Layer] = []
    rectified = True
    for step in steps:
        match step:
            case Learned(layer=Dense() | Convolution() as layer, stored=True) if rectified:
                if isinstance(layer, Convolution) and not layer.is_plain:
                    raise NotCovered(
                        f"{step.name} has padding, dilation, groups or unequal strides"
                    )
                layers.append(layer)
                rectified = False
            case Learned(stored=True):
                raise NotCovered(f"{step.name} follows a layer with no ReLU between")
            case Fixed(is_relu=True) if layers:
                rectified = True
            case _:
                raise NotCovered(f"{step.name} is not a plain layer or a ReLU after one")
    if rectified or not isinstance(layers[-1], Dense):
        raise NotCovered("the model does not end in a dense layer")
    names = [name for layer in layers for name in layer.names]
    if len(set(names)) < len(names):
        raise NotCovered("layers share their weights")
    return layers
