"""The scattering transform of Bruna and Mallat (2013), arXiv:1203.1513: |x*ψ| and ||x*ψ|*ψ′|,
with ψ′ coarser than ψ."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from genbounds.core.arrays import Array
from genbounds.core.settings import Count, Share
from genbounds.data.front_ends.features import FilterBank

WIDTH, FREQUENCY = 0.8, 3 * np.pi / 4  # of the finest wavelet
BORDER = 4  # zeros that keep opposite edges apart


@cache
def morlet_spectra(side: int, octave: int, orientations: int) -> Array:
    """Give Gaussian bumps in frequency, less enough of a central one to make the mean 0."""
    down, across = np.meshgrid(*[2 * np.pi * np.fft.fftfreq(side) * 2**octave] * 2, indexing="ij")
    angles = np.linspace(0, np.pi, orientations, endpoint=False)[:, None, None]
    along = across * np.cos(angles) + down * np.sin(angles)
    aside = (down * np.cos(angles) - across * np.sin(angles)) * orientations / 4
    bump, centre = (np.exp(-(WIDTH**2) * ((along - f) ** 2 + aside**2) / 2) for f in (FREQUENCY, 0))
    spectra = bump - bump[:, :1, :1] * centre
    return np.where(np.abs(spectra) < 1e-9, 0, spectra).astype(np.float32)


def _moduli(maps: Array, octave: int, orientations: int) -> Array:
    """Each map becomes one for each orientation."""
    from scipy import fft  # slow to import, and planning does not need it

    side = maps.shape[-1]
    responses = fft.fft2(maps)[:, :, None] * morlet_spectra(side, octave, orientations)
    return np.asarray(np.abs(fft.ifft2(responses, overwrite_x=True))).reshape(
        len(maps), -1, side, side
    )


class Scattering(FilterBank):
    """A scattering transform with Morlet wavelets."""

    name: Literal["scattering"] = "scattering"
    octaves: Annotated[Count, Field(le=5)] = 2
    """The number of wavelet sizes."""
    second_order: Share = 1.0
    """The weight of the second-order groups. 0 leaves them out."""

    @property
    def maps(self) -> int:
        pairs = math.comb(self.octaves, 2) if self.second_order else 0
        return (self.octaves + pairs * self.orientations) * self.orientations

    def groups(self, images: Array) -> Iterator[tuple[Array, float]]:
        """Yield a group of maps for each octave, and one for each pair of them."""
        side = images.shape[-1]
        padded = np.pad(images[:, None], [(0, 0), (0, 0), (0, BORDER), (0, BORDER)])
        for octave in range(self.octaves):
            first = _moduli(padded, octave, self.orientations)
            yield first[..., :side, :side], 1.0
            if self.second_order:
                for coarser in range(octave + 1, self.octaves):
                    second = _moduli(first, coarser, self.orientations)
                    yield second[..., :side, :side], self.second_order
