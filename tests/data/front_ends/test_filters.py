import numpy as np
from scipy import ndimage

from genbounds.data.front_ends.filters import pooled

IMAGE = np.random.default_rng(0).random((12, 12), np.float32)


def test_pooling_is_a_gaussian_blur_read_at_the_centres_of_cells():
    blurred = ndimage.gaussian_filter(IMAGE, 1.5, mode="constant", truncate=6)
    np.testing.assert_allclose(pooled(IMAGE[None], 4, 0.5)[0], blurred[1::3, 1::3], atol=1e-5)
