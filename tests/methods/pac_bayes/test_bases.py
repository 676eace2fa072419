from functools import partial

import numpy as np
import pytest
import torch
from library_support import Interrupting, audited, noisy_halves, posterior_of, trained
from torch import nn
from torch.distributions import MultivariateNormal, kl_divergence

import genbounds
from genbounds.core.runtime import Runtime
from genbounds.networks.cnn import Cnn
from genbounds.networks.network import Checkpoint, Network


@pytest.fixture(scope="module")
def certified():
    torch.manual_seed(1)
    layers = [nn.Conv2d(2, 3, 2), nn.ReLU(), nn.Conv2d(3, 4, 2), nn.ReLU(), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 2))
    problem = trained(model, shape=(2, 3, 3))
    options = {"axes": "every_layer", "epochs": 8, "mc_draws": 20000}
    return genbounds.certify(*problem, **options), *problem[2:]


def test_the_kl_is_that_of_the_full_covariances(certified):
    posterior, prior, total = certified[0].posterior, certified[0].prior, 0
    assert sorted(posterior.basis) == ["0.weight", "2.weight", "5.weight", "7.weight"]
    for name in posterior.mean:
        mean, variance, centre = (
            torch.tensor(k[name]).double().reshape(len(k[name]), -1)
            for k in (posterior.mean, posterior.variance, prior.mean)
        )
        identity = torch.eye(mean.shape[1]).double()
        axes = torch.tensor(posterior.basis[name]).double() if name in posterior.basis else identity
        fitted = MultivariateNormal(mean, axes @ variance.diag_embed() @ axes.T)
        total += kl_divergence(
            fitted, MultivariateNormal(centre, identity * float(prior.variance[name]))
        ).sum()
    assert certified[0].terms["kl"] == pytest.approx(float(total), rel=1e-6)


def test_whole_networks_and_the_audit_give_its_error(certified, tmp_path):
    certificate, x, y = certified
    assert certificate.value < 0.4
    errors = [(certificate.sample(seed=k)(x).argmax(1) != y).float().mean() for k in range(150)]
    spread = 4 * float(np.std(errors)) / 150**0.5 + 0.008
    assert np.mean(errors) == pytest.approx(certificate.terms["mc_error"], abs=spread)
    assert audited(certificate, tmp_path).word == "ok"


def test_an_interrupted_fit_goes_on_to_the_same_posterior():
    model = Cnn(inputs=4, outputs=2, channels=(3,), kernel=1, hidden=(4,))
    start = Checkpoint(Network(model, model.initial_weights(1)), model.initial_weights(0))
    fit = partial(posterior_of, start, noisy_halves(200, 0, 0, 4), epochs=4, axes="every_layer")
    whole, resumed = (
        fit().posterior,
        Interrupting(2).run(lambda k: fit(Runtime("cpu", k))).posterior,
    )
    for part in ("mean", "variance", "basis"):
        np.testing.assert_equal(getattr(resumed, part), getattr(whole, part))
