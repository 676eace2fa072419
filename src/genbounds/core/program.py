"""What a module computes, as data: a list of torch's basic operations. It lets an audit run a
user's network without the user's code."""

from dataclasses import dataclass
from typing import Any

from genbounds.core.arrays import Shape, Weights


@dataclass(frozen=True)
class Program:
    batch_shape: Shape
    """It takes batches of exactly this shape."""
    dtype: str
    inputs: dict[str, str]
    """The ``state_dict`` name for each variable that holds weights. The batch is ``x``."""
    operations: list[tuple[str, str, list[Any], dict[str, Any]]]
    """The variable, the ATen operator, and its arguments as JSON. In those, ``{"variable": v}``
    is a variable, ``{"torch": n}`` a dtype or the like, and ``{"float": s}`` an infinity."""
    output: str
    constants: Weights
    """By variable: arrays of the module that are not in its ``state_dict``."""
