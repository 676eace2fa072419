import numpy as np

from genbounds.core.streams import stream
from genbounds.data.synthetic import Hyperspheres
from genbounds.measures.s_prime import slice_through


def test_a_slice_is_an_isometry_through_both_points():
    pair = Hyperspheres(dim=20, radii=(1.0, 1.2)).draw(2, stream(0))
    axis = np.linspace(-2, 2, 9)
    plane = slice_through(lambda x: x @ pair.x[1][:, None], pair, axis)
    np.testing.assert_allclose(plane.points @ plane.points.T, pair.x @ pair.x.T, atol=1e-6)
    across, up = plane.points[1]
    np.testing.assert_allclose(plane.margin, across * axis + up * axis[:, None], atol=1e-5)
