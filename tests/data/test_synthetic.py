import numpy as np
from scipy import stats

from genbounds.core.arrays import Examples
from genbounds.core.streams import stream
from genbounds.data.dataset import noisy_labels
from genbounds.data.synthetic import Hyperspheres

SPHERES = Hyperspheres(dim=3, radii=(1.0, 1.2))


def test_points_are_uniform_on_their_sphere():
    x, y = SPHERES.draw(4000, stream(0))
    np.testing.assert_allclose(np.linalg.norm(x, axis=1), np.where(y, 1.2, 1), rtol=1e-6)
    assert stats.binomtest(int(y.sum()), 4000).pvalue > 0.001
    # Archimedes: in three dimensions, each coordinate is uniform.
    assert stats.kstest(x[y == 0, 0], stats.uniform(-1, 2).cdf).pvalue > 0.001


def test_s_prime_swaps_spheres_along_rays_even_under_label_noise():
    x, y = SPHERES.draw(200, stream(0))
    noisy = noisy_labels(y, 2, 0.5, stream(1))
    mirrored = SPHERES.mirror(Examples(x, noisy))
    np.testing.assert_allclose(mirrored.x, x * np.where(y, 1 / 1.2, 1.2)[:, None], rtol=1e-6)
    np.testing.assert_array_equal(mirrored.y, 1 - noisy)
