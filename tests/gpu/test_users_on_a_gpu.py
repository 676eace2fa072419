"""People keep their models and tensors on the GPU. Each call must take them as they are."""

import copy

import numpy as np
import pytest
import torch
from library_support import Tied, audited, chain, fitted, needs_gpu, trained
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import genbounds
from genbounds import risks
from genbounds.optim import EntropySGLD

pytestmark = needs_gpu
MODELS = {"chain": lambda: chain(nn.ReLU()), "normed": Tied}


def problem(name, device):
    torch.manual_seed(0)
    initial = copy.deepcopy(model := MODELS[name]())
    model, _, x, y = trained(model)
    return [part.to(device) for part in (model, initial, x, y, torch.randn(500, 4))]


def by_pac_bayes(model, initial, x, y, fresh):
    return genbounds.certify(model, initial, x, y, epochs=5, mc_draws=2000, device=x.device.type)


def by_hold_out(model, initial, x, y, fresh):
    loader = DataLoader(TensorDataset(fresh, (fresh[:, 0] > 0).long()), 64)
    return genbounds.hold_out_bound(model, loader, train_data=x)


def by_code_length(model, initial, x, y, fresh):
    return genbounds.code_length(initial, x, y, dimension=20, epochs=3)


def by_disagreement(model, initial, x, y, fresh):
    return genbounds.disagreement(model, by_code_length(model, initial, x, y, fresh), fresh)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("call", [by_pac_bayes, by_hold_out, by_code_length, by_disagreement])
def test_a_certificate_is_that_of_the_cpu_and_the_model_stays_where_it_was(name, call, tmp_path):
    model, *rest = problem(name, "cuda")
    before = copy.deepcopy(model.state_dict())
    found, expected = call(model, *rest), call(*problem(name, "cpu"))
    # A GPU draws other random numbers, and only PAC-Bayes draws them there.
    assert found.value == pytest.approx(expected.value, abs=0.05 if call is by_pac_bayes else 1e-9)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert found.predict(rest[-1]).is_cuda
    assert audited(found, tmp_path).word == "ok"


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("risk", [risks.BalancedError(), risks.Brier()], ids=str)
def test_other_risks_and_groups_are_fitted_and_scored_on_the_gpu(name, risk):
    options = {"risk": risk, "epochs": 5, "mc_draws": 4000}
    found, expected = (
        genbounds.certify(
            *problem(name, device)[:4],
            groups=torch.arange(1000, device=device) // 2,
            device=device,
            **options,
        )
        for device in ("cuda", "cpu")
    )
    assert found.value == pytest.approx(expected.value, abs=0.08)


def test_a_learner_that_trains_on_the_gpu_is_certified():
    _, initial, x, y, fresh = problem("chain", "cuda")

    def fit(picked_x, picked_y):
        return fitted(copy.deepcopy(initial), picked_x.cuda(), picked_y.cuda(), 40, 0.05)

    found = genbounds.pick_to_learn(fit, x, y, pretrained=True, max_picks=60)
    assert (found.predict(fresh) != (fresh[:, 0] > 0)).float().mean() < found.value < 0.3


def test_bounds_and_measures_are_those_of_the_cpu():
    there, here = (problem("chain", device)[:4] for device in ("cuda", "cpu"))
    found, expected = (genbounds.margin_bounds(*k, margin_rules=["median"]) for k in (there, here))
    np.testing.assert_allclose(found["value"].astype(float), expected["value"].astype(float), 1e-4)
    found, expected = (genbounds.complexity_measures(*k, examples=200) for k in (there, here))
    np.testing.assert_allclose(found["value"].astype(float), expected["value"].astype(float), 0.3)


def test_a_private_prior_is_trained_and_scored_on_the_gpu():
    _, model, x, y, fresh = problem("chain", "cuda")
    optimizer = EntropySGLD(model.parameters(), tau=50)

    def closure():
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y, reduction="none").clamp(max=4).mean()
        loss.backward()
        return loss

    optimizer.step(closure)
    test, short = (fresh, (fresh[:, 0] > 0).long()), {"samples": 4, "prior_draws": 4, "thinning": 2}
    rows = genbounds.private_pac_bayes(
        model, optimizer, x, y, trained_loss_bound=4, test=test, device="cuda", **short
    )
    assert (rows["test_error"] < rows["certificate"]).all()
