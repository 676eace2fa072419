import itertools
import math

import numpy as np
import pytest
from library_support import MARGINS, bound_row, measured_mlp, weight_matrices

from genbounds.measures import terms
from genbounds.measures.measurement import Measurement
from genbounds.store.measurement import MeasurementFile


@pytest.mark.parametrize("hidden", [[7], [4, 9, 6]])
def test_terms_equal_their_formulas(hidden, tmp_path):
    final, initial, x, norms = measured_mlp(hidden)
    w, z = weight_matrices(final), weight_matrices(initial)
    s = np.array([np.linalg.svd(a)[1][0] for a in w])
    deltas = [a - b for a, b in zip(w, z, strict=True)]
    by_output_unit = np.array([sum(math.hypot(*unit) for unit in delta) for delta in deltas])
    frobenius = np.array([np.linalg.norm(delta) for delta in deltas])
    expected = {
        "bartlett17": s.prod() * ((by_output_unit / s) ** (2 / 3)).sum() ** 1.5,
        "neyshabur18": len(w) * max(hidden) ** 0.5 * s.prod() * np.linalg.norm(frobenius / s),
        "golowich18": len(w) ** 0.5 * np.prod([np.linalg.norm(a) for a in w]),
    }
    if len(hidden) == 1:
        expected["neyshabur19"] = np.linalg.norm(w[1]) * (frobenius[0] + np.linalg.norm(z[0], 2))
    file = MeasurementFile(tmp_path / "measured.h5")
    file.save(Measurement(norms, MARGINS, MARGINS), {}, {})
    for bound, numerator in expected.items():
        got = bound_row(bound, file.load().norms)
        assert got["value"] == pytest.approx(numerator / (2 * 3), rel=1e-12)
        assert got["value_times_b"] == pytest.approx(got["value"] * np.linalg.norm(x, axis=1).max())
        assert got["margin_error"] == pytest.approx(3 / 9)


def test_the_path_norm_sums_over_paths():
    final, _, _, norms = measured_mlp([3, 2], inputs=2)
    a, b, c = weight_matrices(final)
    paths = itertools.product(range(2), range(3), range(2), range(3))
    total = sum((a[j, i] * b[k, j] * c[n, k]) ** 2 for i, j, k, n in paths)
    assert terms.path_norm(norms) == pytest.approx(total**0.5)


def test_counts_for_the_one_layer_mnist_network():
    norms = measured_mlp([600], inputs=784, outputs=1)[3]
    assert terms.parameter_count(norms) == 785 * 600 + 601
    bits = math.log2(4 * math.e * 602 * math.log2(2 * math.e * 602))
    assert terms.vc_dimension(norms) == pytest.approx(2 + (471_000 + 471_601) * bits)
    assert bound_row("parameter_count", norms)["value"] == pytest.approx(math.sqrt(471_601 / 9))
