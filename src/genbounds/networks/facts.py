"""What must be known of a model before any training, so that an analysis can refuse it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from genbounds.core.errors import NotCovered
from genbounds.networks.layers import (
    Dense,
    Layer,
    multiplications,
    parameter_count,
    parameter_names,
)
from genbounds.networks.network import Architecture


@dataclass(frozen=True)
class ModelFacts:
    outputs: int
    parameters: int
    multiplications: int
    """For one example."""
    is_chain: bool = False
    """Whether it is a ReLU chain with no frozen layer, which the fast samplers cover."""
    starts_dense: bool = False
    """Whether it is a ReLU chain whose first layer is dense."""
    squash: str = ""
    """The function that its logits last pass through, if any."""
    buffer: str = ""
    """The name of its first buffer, if any."""
    is_random: bool = False
    """Whether it draws noise even in evaluation mode."""
    uncertifiable: str = ""
    """Why a prediction is no function of its ``state_dict`` and one input, with the remedy."""
    widest: int = 0
    """For a ReLU chain, the most inputs that a unit has."""
    arrays: int = 0
    """Of parameters. A step launches some operations for each."""


def chain_facts(architecture: Architecture, outputs: int) -> ModelFacts:
    """Of a built-in model that needs no torch to be known."""
    try:
        layers = architecture.layers()
    except NotCovered:
        return ModelFacts(outputs, 0, 0)
    sizes = (parameter_count(layers), multiplications(layers))
    starts_dense = isinstance(layers[0], Dense)
    widest, arrays = most_inputs(layers), len(parameter_names(layers))
    return ModelFacts(outputs, *sizes, True, starts_dense, widest=widest, arrays=arrays)


def most_inputs(layers: Sequence[Layer]) -> int:
    return max((math.prod(layer.weight_shape[1:]) for layer in layers), default=0)
