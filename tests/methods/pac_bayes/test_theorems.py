import math

import pytest

from genbounds.methods.pac_bayes import theorems
from genbounds.methods.pac_bayes.gaussian import grid_nats


def test_the_published_one_layer_certificate_follows_from_its_published_parts():
    # Dziugaite and Roy, Table 1. Its 0.028 includes the Monte Carlo term; j hardly matters.
    nats = 5144 + grid_nats([500]) + math.log(1 / 0.025)
    assert theorems.dziugaite_roy(0.028, 55_000, nats) == pytest.approx(0.161, abs=0.002)
