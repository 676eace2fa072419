import numpy as np
import pytest

from genbounds.core.margins import error_rate, margins


def test_margins_and_errors():
    logits = np.array([[3.0, 1, 2], [0, 5, 5], [np.nan, 0, 0]])
    np.testing.assert_equal(margins(logits, np.array([0, 1, 1])), [1, 0, np.nan])
    np.testing.assert_equal(margins(np.array([[2.0], [2.0]]), np.array([0, 1])), [-2, 2])
    assert error_rate(np.array([1, 0, np.nan])) == pytest.approx(2 / 3)
