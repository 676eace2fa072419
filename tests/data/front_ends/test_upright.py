import numpy as np

from genbounds.data.front_ends.filters import USUAL_WIDTH, upright

DOWN, ACROSS = np.mgrid[:28, :28] - 13.5


def test_a_slanted_stroke_is_set_upright_at_the_usual_width():
    def stroke(slant, shift, width):
        return np.exp(-(((ACROSS - shift - slant * DOWN) / width) ** 2) / 2 - (DOWN / 4) ** 2 / 2)

    slanted = stroke(0.4, 2, 2.5)[None]
    np.testing.assert_allclose(upright(slanted, True, 0)[0], stroke(0, 0, 2.5), atol=0.03)
    np.testing.assert_allclose(
        upright(slanted, True, 1)[0], stroke(0, 0, 28 * USUAL_WIDTH), atol=0.03
    )
