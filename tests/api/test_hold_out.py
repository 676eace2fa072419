from types import SimpleNamespace

import numpy as np
import pytest
import torch
from library_support import Tied, audited, chain, trained
from scipy.stats import beta
from torch import nn

import genbounds

X = np.linspace(-1, 1, 100, dtype=np.float32)[:, None]
Y = (X[:, 0] > 0).astype(int)
Y[:5] = 1


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x[:, 0] > 0,
        lambda x: np.hstack([-x, x]),
        SimpleNamespace(predict=lambda x: (x[:, 0] > 0).astype(float)),
        nn.Identity(),
    ],
)
def test_any_classifier_gets_clopper_and_pearsons_bound(model):
    found = genbounds.hold_out_bound(model, X, Y, delta=0.05, candidates=2)
    assert found.value == pytest.approx(beta.isf(0.025, 6, 95), rel=1e-9)
    assert (found.confidence, found.terms["predictor"]) == (0.95, "deterministic")
    assert (found.predict(X) != Y).sum() == 5


def test_a_function_that_looks_at_the_whole_batch_is_scored_one_input_at_a_time():
    found = genbounds.hold_out_bound(lambda x: x[:, 0] < x[:, 0].mean(), X, 1 - Y)
    assert found.terms["mc_error"] == 0.45
    assert not found.predict(X).any()


@pytest.mark.parametrize("make", [Tied, lambda: chain(nn.ReLU())])
def test_a_saved_bound_is_audited_by_running_the_network_again(make, tmp_path):
    model, _, seen, _ = trained(make(), 20)
    x = torch.randn(300, 4)
    y = x[:, 0] > 0.3
    found = genbounds.hold_out_bound(model, x, y, train_data=seen)
    assert found.terms["mc_error"] == (model.eval()(x).argmax(1) != y).sum().item() / 300
    assert audited(found, tmp_path).word == "ok"
    found.terms.update(mc_error=0.0, certificate=1 - 0.035 ** (1 / 300))
    assert "fresh draws give the error" in audited(found, tmp_path).text


def test_false_premises_are_refused():
    with pytest.raises(genbounds.NotCovered, match="has seen 3 of"):
        genbounds.hold_out_bound(nn.Identity(), X, Y, train_data=X[:3])
    with pytest.raises(genbounds.NotCovered, match="normalises by the batch"):
        genbounds.hold_out_bound(nn.BatchNorm1d(1, track_running_stats=False), X, Y)
    with pytest.raises(genbounds.GenboundsError, match="score > threshold"):
        genbounds.hold_out_bound(lambda x: x[:, 0], X, Y)
