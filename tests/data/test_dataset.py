import numpy as np
import pytest

from genbounds.core.streams import stream
from genbounds.data.dataset import noisy_labels


@pytest.mark.parametrize(("rate", "changed"), [(0, 0), (0.5, 0.45), (1, 0.9)])
def test_label_noise_redraws_uniformly(rate, changed):
    labels = noisy_labels(np.zeros(20000, int), 10, rate, stream(0))
    assert (labels != 0).mean() == pytest.approx(changed, abs=0.01)
