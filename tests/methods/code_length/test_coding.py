import math
from itertools import pairwise, product

import numpy as np
import pytest

from genbounds.core.errors import GenboundsError
from genbounds.methods.code_length.coding import encoded
from genbounds.methods.code_length.subspace import Quantised, blocks, weights_at
from genbounds.verify.auditors.code_length import decoded


def test_the_audits_decoder_gives_the_weights_back_from_the_bytes():
    rng = np.random.default_rng(0)
    for seed in range(30):
        shapes = {"kernel": (3, 2, 2, 2), "scale": (), "head": (5, 40), "frozen": (2,)}
        initial = {name: np.asarray(rng.normal(size=k), np.float32) for name, k in shapes.items()}
        names, dimension = ["kernel", "scale", "head"], int(rng.integers(1, 300))
        subspace, spread = (
            blocks({k: initial[k] for k in names}, dimension, seed),
            3.0 ** (seed % 5 - 2),
        )
        point = {
            name: Quantised(
                int(rng.integers(256)), rng.normal(0, spread, k.size).round().astype(int)
            )
            for name, k in subspace.items()
        }
        found = decoded(encoded(dimension, point.values()), initial, names, seed)
        for name, array in weights_at(initial, subspace, point).items():
            assert np.array_equal(found[name], array)


def test_no_code_begins_another():
    messages = product((1, 2), (0, 255), product(range(-3, 4), repeat=3))
    codes = sorted(encoded(d, [Quantised(step, np.array(k))]) for d, step, k in messages)
    assert not any(later.startswith(code) for code, later in pairwise(codes))


def test_the_length_is_near_the_entropy_and_fewer_bytes_are_refused():
    multiples = np.random.default_rng(0).choice([-1, 0, 1], 2000, p=[0.1, 0.8, 0.1])
    shares = np.bincount(multiples + 1) / 2000
    code = encoded(2000, [Quantised(160, multiples)])
    assert 0 < 8 * len(code) + 2000 * sum(p * math.log2(p) for p in shares) < 60
    with pytest.raises(GenboundsError, match="too few"):
        decoded(code[:-2], {"w": np.zeros(2000)}, ["w"], 0)
