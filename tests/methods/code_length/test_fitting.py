import numpy as np
import torch
from library_support import Interrupting, Tied, noisy_halves

from genbounds.core.margins import error_on
from genbounds.core.runtime import Runtime
from genbounds.methods.code_length.fitting import find_code
from genbounds.methods.code_length.method import CodeLength
from genbounds.networks.importing import import_network
from genbounds.verify.auditors.code_length import decoded


def test_the_bytes_hold_all_that_saw_the_data_also_after_an_interruption():
    torch.manual_seed(0)
    model, sample = Tied(), noisy_halves(1500, 0, 0, 4)
    model.head.bias.requires_grad_(False)
    initial, settings = import_network(model, sample.x), CodeLength(dimension=30, epochs=4)
    coded = find_code(settings, initial, sample)
    assert error_on(coded.network.predictor(), sample) < 0.1
    assert "head.bias" not in coded.names
    found = decoded(coded.code, initial.weights, coded.names, 0)
    for name, array in coded.network.weights.items():
        assert np.array_equal(found[name.replace("second.weight", "first.weight")], array)
    assert np.array_equal(found["norm.running_var"], np.ones(4))
    resumed = Interrupting(3).run(
        lambda k: find_code(settings, initial, sample, 0, Runtime("cpu", k))
    )
    assert resumed.code == coded.code
