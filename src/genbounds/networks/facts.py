"""Record what planning must know of a model, so that it can refuse one before any training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.networks.layers import (
    Dense,
    Layer,
    multiplications,
    parameter_count,
    parameter_names,
)
from genbounds.networks.network import Architecture

MAX_PARAMETERS = 250_000_000


def check_size(parameters: int) -> None:
    if parameters > MAX_PARAMETERS:
        raise GenboundsError(
            f"{parameters:,} parameters are over the limit of {MAX_PARAMETERS:,}. Use narrower or "
            "fewer layers."
        )


@dataclass(frozen=True)
class ModelFacts:
    outputs: int
    parameters: int
    multiplications: int
    """This is the count for one example."""
    is_chain: bool = False
    """It is a ReLU chain with no frozen layer, so the fast samplers cover it."""
    starts_dense: bool = False
    """It is a ReLU chain whose first layer is dense."""
    output_activation: str = ""
    """This names its output activation, such as softmax, if it has one."""
    buffer: str = ""
    """This names its first buffer, if it has one."""
    is_random: bool = False
    """It draws noise even in evaluation mode."""
    uncertifiable: str = ""
    """If a prediction depends on more than the ``state_dict`` and one input, this says how."""
    widest: int = 0
    """In a ReLU chain, no unit has more inputs than this."""
    inputs: int = 0
    """This counts the numbers in one input."""
    arrays: int = 0
    """This counts its parameter arrays, each of which costs a training step some operations."""
    minds_dtype: bool = False
    """It computes otherwise on the data's whole numbers than on the same as floats."""


def chain_facts(architecture: Architecture, outputs: int) -> ModelFacts:
    """Work out a built-in model's facts from its layers, without loading torch."""
    try:
        layers = architecture.layers()
    except NotCovered:
        return ModelFacts(outputs, 0, 0)
    sizes = (parameter_count(layers), multiplications(layers))
    starts_dense = isinstance(layers[0], Dense)
    widest, arrays = most_inputs(layers), len(parameter_names(layers))
    return ModelFacts(
        outputs, *sizes, True, starts_dense, widest=widest, inputs=layers[0].inputs, arrays=arrays
    )


def most_inputs(layers: Sequence[Layer]) -> int:
    return max((math.prod(layer.weight_shape[1:]) for layer in layers), default=0)
