"""A PAC-Bayes posterior, and the Monte Carlo estimates of its errors."""

import json
from dataclasses import asdict
from typing import Literal

from genbounds.certificates.pac_bayes.gaussian import Gaussian
from genbounds.certificates.pac_bayes.posterior import (
    BatchEstimate,
    Estimate,
    Posterior,
    Scores,
    StochasticModule,
    StochasticNetwork,
)
from genbounds.core.arrays import Weights, image_shape
from genbounds.networks.layers import Convolution, Dense, Layer
from genbounds.networks.network import Architecture
from genbounds.store.blueprint import Entries, Geometry, WithBlueprint, blueprint_entries
from genbounds.store.hdf5 import Stored
from genbounds.store.origin import Origin


def _groups(gaussian: Gaussian) -> dict[str, Weights]:
    groups = {"mean": gaussian.mean, "variance": gaussian.variance}
    if gaussian.basis:
        groups["basis"] = gaussian.basis
    return groups


def posterior_entries(posterior: Posterior) -> Entries:
    network = posterior.network
    if isinstance(network, StochasticNetwork):
        arrays, attributes = blueprint_entries(network.layers)
    else:
        arrays, attributes = blueprint_entries(network.program)
        state = network.prior_state.items()
        arrays["fixed"] = {name: array for name, array in state if name not in posterior.prior.mean}
    arrays |= {"posterior": _groups(network.weights), "prior": _groups(posterior.prior)}
    attributes |= {"seen": posterior.seen, "shared_variance": posterior.shared_variance}
    return arrays | {"curve": posterior.curve}, attributes | {"diverged": False}


class PosteriorFile(WithBlueprint):
    """``prior/mean``, ``prior/variance``, ``posterior/mean``, ``posterior/variance``, ``curve``,
    ``posterior/basis`` if the variances lie along other axes than the weights' own, and ``fixed``
    for what a general module does not draw."""

    def save(self, posterior: Posterior, origin: Origin) -> None:
        self.write(*posterior_entries(posterior), origin)

    def save_diverged(self, seen: int, origin: Origin) -> None:
        self.write({}, {"diverged": True, "seen": seen}, origin)

    def load(self, architecture: Architecture | None = None) -> Posterior | None:
        """None if training diverged. To be run, a general module needs its architecture."""
        if self.attribute("diverged"):
            return None
        gaussian, prior = self.gaussian("posterior"), self.gaussian("prior")
        network: StochasticNetwork | StochasticModule
        if self.is_chain():
            convolutions = self.convolutions()
            layers = [_layer(name, gaussian.mean, convolutions.get(name)) for name in self.layers()]
            network = StochasticNetwork(layers, gaussian)
        else:
            state = self.group("fixed") | prior.mean
            network = StochasticModule(architecture, state, gaussian, self.program())
        return Posterior(network, prior, self.shared_variance(), self.seen(), self.group("curve"))

    def seen(self) -> int:
        return int(self.attribute("seen"))

    def shared_variance(self) -> bool:
        return bool(self.attribute("shared_variance"))

    def gaussian(self, which: Literal["prior", "posterior"]) -> Gaussian:
        basis = self.group(f"{which}/basis") if f"{which}/basis" in self else {}
        return Gaussian(self.group(f"{which}/mean"), self.group(f"{which}/variance"), basis)

    def convolutions(self) -> dict[str, Geometry]:
        if "convolutions" in self.attributes():
            return super().convolutions()
        # In older files, convolutions come first, share one stride and start from a square image.
        mean, found = self.group("posterior/mean"), {}
        names = [name for name in self.layers() if mean[f"{name}weight"].ndim == 4]
        if names:
            shape = image_shape((self.settings()["model"]["inputs"],))
        for name in names:
            found[name] = Geometry(shape, self.attribute("stride"))
            shape = _convolution(name, mean, found[name]).output_shape
        return found


def _convolution(prefix: str, mean: Weights, geometry: Geometry) -> Convolution:
    channels, _, down, across = mean[f"{prefix}weight"].shape
    has_bias, (shape, stride) = f"{prefix}bias" in mean, geometry
    return Convolution(prefix, has_bias, shape, channels, (down, across), stride)


def _layer(prefix: str, mean: Weights, geometry: Geometry | None) -> Layer:
    if geometry is not None:
        return _convolution(prefix, mean, geometry)
    outputs, inputs = mean[f"{prefix}weight"].shape
    return Dense(prefix, f"{prefix}bias" in mean, inputs, outputs)


def stored_estimate(file: Stored) -> Estimate:
    fields = json.loads(file.attribute("estimate"))
    return BatchEstimate(**fields) if "histogram" in fields else Estimate(**fields)


class ScoresFile(Stored):
    """Attributes alone, named as in ``Scores``. It has none if training diverged."""

    def save(self, scores: Scores | None, origin: Origin) -> None:
        found = {} if scores is None else asdict(scores)
        self.write({}, {name: value for name, value in found.items() if value is not None}, origin)

    def load(self) -> Scores:
        return Scores(
            stored_estimate(self),
            seed=self.attribute("seed", None),  # older files do not record it
            test_error=self.attribute("test_error"),
            vote_test_error=self.attribute("vote_test_error"),
            voters=self.attribute("voters"),
            prior_error=self.attribute("prior_error", None),
            prior_test_error=self.attribute("prior_test_error", None),
        )


class ErrorFile(Stored):
    """The attribute ``error``, unless training diverged."""

    def save(self, error: float | None, origin: Origin) -> None:
        self.write({}, {} if error is None else {"error": error}, origin)

    def load(self) -> float | None:
        error: float | None = self.attribute("error", None)
        return error
