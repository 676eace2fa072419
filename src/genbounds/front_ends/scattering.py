"""A wavelet scattering transform (Bruna and Mallat, 2013): |x*ψ| and ||x*ψ|*ψ′|, ψ′ coarser."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import fft

from genbounds.arrays import Array, Spec

WIDTH, FREQUENCY = 0.8, 3 * np.pi / 4  # of the finest wavelet
BORDER = 4  # zeros that keep opposite edges apart


@cache
def morlet_spectra(side: int, octave: int, orientations: int) -> Array:
    """Gaussian bumps in frequency, less the multiple of a central one that gives a mean of 0."""
    down, across = np.meshgrid(*[2 * np.pi * fft.fftfreq(side) * 2**octave] * 2, indexing="ij")
    angles = np.linspace(0, np.pi, orientations, endpoint=False)[:, None, None]
    along = across * np.cos(angles) + down * np.sin(angles)
    aside = (down * np.cos(angles) - across * np.sin(angles)) * orientations / 4
    bump, centre = (np.exp(-(WIDTH**2) * ((along - f) ** 2 + aside**2) / 2) for f in (FREQUENCY, 0))
    spectra = bump - bump[:, :1, :1] * centre
    return np.where(np.abs(spectra) < 1e-9, 0, spectra).astype(np.float32)


def _moduli(maps: Array, octave: int, orientations: int) -> Array:
    """Each map becomes one for each orientation."""
    side = maps.shape[-1]
    responses = fft.fft2(maps)[:, :, None] * morlet_spectra(side, octave, orientations)
    return np.asarray(np.abs(fft.ifft2(responses, overwrite_x=True))).reshape(
        len(maps), -1, side, side
    )


def channels(spec: Spec, images: Array) -> Iterator[tuple[Array, float]]:
    """A group of maps for each octave, and one for each pair of them."""
    side, orientations = images.shape[-1], spec["orientations"]
    padded = np.pad(images[:, None], [(0, 0), (0, 0), (0, BORDER), (0, BORDER)])
    for octave in range(spec["octaves"]):
        first = _moduli(padded, octave, orientations)
        yield first[..., :side, :side], 1.0
        for coarser in range(octave + 1, spec["octaves"]) if spec["second_order"] else ():
            yield _moduli(first, coarser, orientations)[..., :side, :side], spec["second_order"]
