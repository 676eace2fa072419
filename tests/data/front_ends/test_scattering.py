import numpy as np
import pytest

from genbounds.data.front_ends.scattering import FREQUENCY, Scattering

DOWN, ACROSS = np.mgrid[:28, :28] - 13.5


@pytest.mark.parametrize(("octave", "direction"), [(0, 0), (0, 2), (1, 1)])
def test_a_wave_excites_the_wavelet_of_its_frequency_by_half_its_height(octave, direction):
    angle = direction * np.pi / 4
    phase = FREQUENCY / 2**octave * (ACROSS * np.cos(angle) + DOWN * np.sin(angle))
    front_end = Scattering(orientations=4, octaves=2, second_order=1)
    images = (3 + np.cos(phase))[None].astype(np.float32)
    fine, second, coarse = (maps[0, :, 14, 14] for maps, _ in front_end.groups(images))
    responses = np.stack([fine, coarse])
    assert np.unravel_index(responses.argmax(), responses.shape) == (octave, direction)
    assert responses.max() == pytest.approx(0.5, abs=0.03)
    assert second.reshape(4, 4)[direction].max() < 0.03  # the modulus of a wave is constant
