"""What a stored network computes: the layers of a ReLU chain, or else the program of a module."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import msgspec

from genbounds.core.arrays import image_shape
from genbounds.core.errors import NotCovered
from genbounds.core.program import Program
from genbounds.networks.layers import Convolution, Dense, Layer
from genbounds.networks.network import Network
from genbounds.store.hdf5 import Entries, Stored, json_array

Graph = Sequence[Layer] | Program | None


class Geometry(NamedTuple):
    """A convolution needs these besides its kernel."""

    input_shape: tuple[int, int, int]
    stride: int


def graph_of(network: Network) -> Graph:
    """Record what an audit needs to run the network without the user's code."""
    try:
        return network.architecture.layers()
    except NotCovered:
        if not network.architecture.parameter_names():
            return None
        from genbounds.networks.exporting import program_of

        return program_of(network)


def graph_entries(graph: Graph) -> Entries:
    if graph is None:
        return Entries()
    if isinstance(graph, Program):
        text = json_array(asdict(replace(graph, constants={})))
        return Entries({"program": text, "constants": graph.constants})
    convolutions = [layer for layer in graph if isinstance(layer, Convolution)]
    attributes = {
        "layers": [layer.prefix for layer in graph],
        "stride": convolutions[0].stride if convolutions else 1,
        "convolutions": {k.prefix: Geometry(k.input_shape, k.strides[0]) for k in convolutions},
    }
    return Entries({}, attributes)


class WithGraph(Stored):
    def is_chain(self) -> bool:
        return "layers" in self.attributes()

    def prefixes(self) -> list[str]:
        """Return the prefix of each layer's names, input first."""
        return list(json.loads(self.attribute("layers")))

    def convolutions(self) -> dict[str, Geometry]:
        """Return the geometry of each convolution, by its prefix."""
        if "convolutions" in self.attributes():
            pairs = json.loads(self.attribute("convolutions")).items()
            return {name: Geometry(tuple(shape), stride) for name, (shape, stride) in pairs}
        # In the first release's posteriors, convolutions come first, share one stride and start
        # from a square image.
        mean, found = self.group("posterior/mean"), {}
        if names := [name for name in self.prefixes() if mean[f"{name}weight"].ndim == 4]:
            shape = image_shape((self.settings()["model"]["inputs"],))
        for name in names:
            found[name] = Geometry(shape, self.attribute("stride"))
            channels, _, down, across = mean[f"{name}weight"].shape
            layer = Convolution(name, True, shape, channels, (down, across), found[name].stride)
            shape = layer.output_shape
        return found

    def layers(self, group: str) -> list[Layer]:
        """Rebuild the chain, with the sizes of the weights in this group."""
        weights, convolutions = self.group(group), self.convolutions()

        def layer(prefix: str) -> Layer:
            outputs, inputs, *kernel = weights[f"{prefix}weight"].shape
            has_bias = f"{prefix}bias" in weights
            if prefix not in convolutions:
                return Dense(prefix, has_bias, inputs, outputs)
            shape, stride = convolutions[prefix]
            return Convolution(prefix, has_bias, shape, outputs, (kernel[0], kernel[1]), stride)

        return list(map(layer, self.prefixes()))

    def program(self) -> Program | None:
        """Return None for a chain, and for a module that could not be recorded."""
        if "program" not in self:
            return None
        program = msgspec.convert(self.json("program"), Program)
        return replace(program, constants=self.group("constants"))
