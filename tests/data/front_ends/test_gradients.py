import numpy as np
from scipy import ndimage

from genbounds.data.front_ends.gradients import Gradients

IMAGE = np.random.default_rng(0).random((12, 12), np.float32)


def test_gradients_are_scipys():
    front_end = Gradients(orientations=4, scales=(1.5,), sharpness=1)
    ((maps, _),) = front_end.groups(IMAGE[None])
    right, down = (
        1.5 * ndimage.gaussian_filter(IMAGE, 1.5, order, mode="constant", truncate=6)
        for order in ((0, 1), (1, 0))
    )
    np.testing.assert_allclose(maps[0], np.maximum([right, down, -right, -down], 0), atol=1e-5)
