"""Draws from a stochastic network, written a second time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from genbounds.core.arrays import Array, Examples, Weights, chunks
from genbounds.store.graph import Geometry
from genbounds.verify.risks import ERROR

ROWS_AT_ONCE = 250


@dataclass(frozen=True)
class Network:
    mean: Weights
    variance: Weights
    basis: Weights
    layers: Sequence[str]
    """These are the prefixes of the layers' names, input first."""
    convolutions: Mapping[str, Geometry] = field(default_factory=dict)

    def draws(
        self, data: Examples, passes: int, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array]]:
        """Give rows and their logits, from an independent network for each row in each pass."""
        first = self.layers[0]
        for rows in chunks(len(data.y), ROWS_AT_ONCE):
            x = data.flat[rows].astype(np.float64)
            moments = None if first in self.convolutions else self._moments(first, x)
            for _ in range(passes):
                signal = rng.normal(*moments) if moments else self._drawn(first, x, rng)
                for layer in self.layers[1:]:
                    signal = self._drawn(layer, np.maximum(signal, 0), rng)
                yield np.arange(rows.start, rows.stop), signal

    def error(self, data: Examples, passes: int, rng: np.random.Generator) -> float:
        drawn = self.draws(data, passes, rng)
        return sum(ERROR.count(out, data.y[rows]) for rows, out in drawn) / (passes * len(data.y))

    def mean_logits(self, x: Array) -> Array:
        """Run a network whose variances are all zero."""
        rng, parts = np.random.default_rng(0), []
        for rows in chunks(len(x), ROWS_AT_ONCE):
            signal = self._drawn(self.layers[0], np.asarray(x[rows], np.float64), rng)
            for layer in self.layers[1:]:
                signal = self._drawn(layer, np.maximum(signal, 0), rng)
            parts.append(signal)
        return np.vstack(parts)

    def _moments(self, layer: str, x: Array) -> tuple[Array, Array]:
        weight, bias = f"{layer}weight", f"{layer}bias"
        along = x @ self.basis[weight] if weight in self.basis else x
        spread = along**2 @ self.variance[weight].T + self.variance.get(bias, 0)
        return x @ self.mean[weight].T + self.mean.get(bias, 0), np.sqrt(spread)

    def _drawn(self, layer: str, x: Array, rng: np.random.Generator) -> Array:
        if layer not in self.convolutions:
            return rng.normal(*self._moments(layer, x))

        def copies(name: str) -> Array:
            noise = rng.standard_normal((len(x), *self.mean[name].shape))
            noise *= np.sqrt(self.variance[name], dtype=float)
            if name in self.basis:
                rows = noise.reshape(-1, len(self.basis[name]))
                noise = (self.basis[name] @ rows.T).T.reshape(noise.shape)
            return np.asarray(self.mean[name] + noise)

        outputs, _, *size = self.mean[f"{layer}weight"].shape
        shape, stride = self.convolutions[layer]
        windows = sliding_window_view(x.reshape(len(x), *shape), tuple(size), (2, 3))
        windows = windows[:, :, ::stride, ::stride].transpose(0, 1, 4, 5, 2, 3)
        kernels = copies(f"{layer}weight").reshape(len(x), outputs, -1)
        maps = kernels @ windows.reshape(len(x), kernels.shape[2], -1)
        if f"{layer}bias" in self.mean:
            maps += copies(f"{layer}bias")[:, :, None]
        return np.asarray(maps.reshape(len(x), -1))


def lead_for_ties(logits: Array, reference: Array, share: float) -> Array:
    """Return for each row this share of its size and the usual one in ``reference``."""
    own, usual = (np.where(np.isfinite(k), np.abs(k), 0).max(axis=1) for k in (logits, reference))
    return np.asarray(share * (own + np.median(usual)))[:, None]
