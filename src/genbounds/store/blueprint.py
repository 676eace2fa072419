"""What a stored network computes: the layers of a ReLU chain, or else the program of a module."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import msgspec

from genbounds.core.program import Program
from genbounds.networks.layers import Convolution, Layer
from genbounds.store.hdf5 import Stored, json_array

Entries = tuple[dict[str, Any], dict[str, Any]]
"""Arrays and attributes."""


class Geometry(NamedTuple):
    """What a convolution's kernel does not tell."""

    input_shape: tuple[int, int, int]
    stride: int


def blueprint_entries(blueprint: Sequence[Layer] | Program | None) -> Entries:
    if blueprint is None:
        return {}, {}
    if isinstance(blueprint, Program):
        text = json_array(asdict(replace(blueprint, constants={})))
        return {"program": text, "constants": blueprint.constants}, {}
    convolutions = [layer for layer in blueprint if isinstance(layer, Convolution)]
    return {}, {
        "layers": [layer.prefix for layer in blueprint],
        "stride": convolutions[0].stride if convolutions else 1,
        "convolutions": {k.prefix: Geometry(k.input_shape, k.strides[0]) for k in convolutions},
    }


class WithBlueprint(Stored):
    def is_chain(self) -> bool:
        return "layers" in self.attributes()

    def layers(self) -> list[str]:
        """The prefix of each layer's names, input first."""
        return list(json.loads(self.attribute("layers")))

    def convolutions(self) -> dict[str, Geometry]:
        """By prefix."""
        pairs = json.loads(self.attribute("convolutions")).items()
        return {name: Geometry(tuple(shape), stride) for name, (shape, stride) in pairs}

    def program(self) -> Program | None:
        """None for a chain, and for a module that could not be recorded."""
        if "program" not in self:
            return None
        program = msgspec.convert(self.json("program"), Program)
        return replace(program, constants=self.group("constants"))
