"""Certificates of modules that are no ReLU chain."""

import copy

import h5py
import numpy as np
import pytest
import torch
from library_support import Tied, audited, chain, needs_gpu, trained
from torch import nn

import genbounds
from genbounds.methods.pac_bayes import fitting, module_fitter, module_sampler
from genbounds.methods.pac_bayes.gaussian import Gaussian
from genbounds.methods.pac_bayes.module_fitter import with_prior_statistics
from genbounds.methods.pac_bayes.module_sampler import ModuleSampler
from genbounds.methods.pac_bayes.posterior import StochasticModule
from genbounds.networks.image_models import LeNet, ResNet
from genbounds.networks.importing import import_network
from genbounds.networks.modules import load, weights_of
from genbounds.verify.audit import verdicts_on_files

QUICK = {"epochs": 2, "mc_draws": 100, "batch_size": 50}


class Attending(nn.Module):
    def __init__(self, batch_first=True):
        super().__init__()
        self.embed, self.head = nn.Embedding(2, 8), nn.Linear(32, 2)
        self.block = nn.TransformerEncoderLayer(8, 2, 8, batch_first=batch_first)

    def forward(self, tokens):
        return self.head(self.block(self.embed(tokens)).flatten(1))


def attending(**options):
    model, x = Attending(**options), torch.randint(2, (200, 4))
    initial = copy.deepcopy(model)
    model.head.bias.data += 0.1
    return model, initial, x, x[:, 0]


def of_images(architecture):
    return trained(architecture.module(), 100, (1, 6, 6))


@pytest.mark.parametrize(
    "make",
    [
        lambda: trained(Tied(), 200),
        lambda: of_images(LeNet(inputs=36, outputs=2, channels=(2,), hidden=(4,))),
        lambda: of_images(ResNet(inputs=36, outputs=2, channels=(2, 3))),
        attending,
    ],
)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_it_is_certified_and_the_audit_runs_it_again(make, device, tmp_path):
    model, *rest = make()
    found = genbounds.certify(model, *rest, **QUICK, device=device)
    assert set(found.posterior.mean) == set(dict(model.named_parameters()))
    assert found.terms["mc_method"] == "per_batch"
    assert 100 <= found.terms["mc_draws"] < 110
    assert audited(found, tmp_path).word == "ok"


def test_the_audit_notices_other_labels(tmp_path):
    audited(genbounds.certify(*trained(Tied(), 400), epochs=4, mc_draws=400), tmp_path)
    with h5py.File(tmp_path / "certificate.h5", "r+") as file:
        file["y"][:] = 1 - file["y"][:]
    (verdict,) = verdicts_on_files(tmp_path / "certificate.h5", 3000)
    assert "fresh draws give the error" in verdict.text


def test_frozen_weights_are_not_drawn_and_must_not_have_moved():
    model = chain(nn.GELU())
    model[0].requires_grad_(False)
    model, initial, x, y = trained(model, 100)
    found = genbounds.certify(model, initial, x, y, **QUICK)
    assert set(found.posterior.mean) == {"2.weight", "2.bias"}
    assert torch.equal(found.sample()[0].weight, initial["0.weight"])
    model[0].bias += 1
    with pytest.raises(genbounds.NotCovered, match=r"0\.bias is frozen and differs"):
        genbounds.certify(model, initial, x, y, **QUICK)


def test_a_tied_weight_has_one_draw():
    network = import_network(Tied(), np.zeros((1, 4)))
    mean = {"first.weight": network.weights["first.weight"]}
    gaussian = Gaussian(mean, {"first.weight": np.ones((4, 4))})
    x = torch.randn(5, 4)
    module = StochasticModule(network.architecture, network.weights, gaussian)
    sampler, both = ModuleSampler(module, x.numpy(), "cpu", 5), network.module().eval()
    torch.manual_seed(1)
    found = sampler.whole_network()
    torch.manual_seed(1)
    rng = np.random.default_rng(torch.randint(2**32, (4,)).numpy())
    rng.integers(2**63)  # the seed of a GPU's generator
    both.first.weight.data += torch.tensor(rng.standard_normal((4, 4))).float()
    torch.testing.assert_close(found, both(x))


def test_trained_statistics_are_folded_into_the_scales_and_shifts():
    model, initial, x, _ = trained(Tied(), 100)
    prior = {name: value.numpy() for name, value in initial.items()}
    folded = with_prior_statistics(model, weights_of(model), prior)
    statistics = {name: prior[name] for name, _ in model.named_buffers()}
    torch.testing.assert_close(load(Tied(), folded | statistics, "cpu").eval()(x), model.eval()(x))


@pytest.mark.parametrize("affine", [False, True])
def test_statistics_of_the_scored_examples_cannot_leak_in(affine):
    """Each example lights one channel, whose running variance holds its coin-flip label."""
    n, y = 64, torch.randint(2, (64,))
    model = nn.Sequential(nn.BatchNorm1d(n, affine=affine), nn.Linear(n, 1)).eval()
    model[1].load_state_dict({"weight": torch.full((1, n), 0.3), "bias": torch.tensor([-1.0])})
    initial = copy.deepcopy(model)
    model[0].running_var[:] = torch.where(y == 1, 0.001, 1000)
    model[1].bias.data += 0.02
    assert torch.equal((model(torch.eye(n))[:, 0] > 0).long(), y)
    found = genbounds.certify(model, initial, torch.eye(n), y, epochs=5, mc_draws=300)
    assert found.value > 0.5
    assert torch.equal(found.sample()[0].running_var, torch.ones(n))


class Centred(nn.Linear):
    def forward(self, x):
        return super().forward(x - self.centre).tanh() * 2


def test_what_may_have_seen_the_data_unpaid_is_refused():
    model = Centred(4, 2)
    model.centre = torch.zeros(4)
    untrained = copy.deepcopy(model)
    _, initial, x, y = trained(model, 50)
    assert genbounds.certify(model, untrained, x, y, **QUICK).terms["rigorous"]
    model.centre = x.mean(dim=0)
    for given, words in ((initial, "holds centre, which may"), (untrained, "different outputs")):
        with pytest.raises(genbounds.NotCovered, match=words):
            genbounds.certify(model, given, x, y)
    with pytest.raises(genbounds.NotCovered, match=r"layer 1 \(BatchNorm1d\) normalises by the"):
        genbounds.certify(*trained(chain(nn.BatchNorm1d(16, track_running_stats=False)), 50))
    with pytest.raises(genbounds.NotCovered, match=r"layer block.* mixes .* batch_first=True"):
        genbounds.certify(*attending(batch_first=False))


@pytest.mark.filterwarnings("ignore:Caution")  # the prior is a good one
@pytest.mark.workflow
def test_certificates_hold_at_their_rate_where_the_true_error_is_known(monkeypatch):
    """There are 16 equally likely inputs, and a fifth of the labels is flipped. So a network's
    true error is a finite sum, and the posterior's is the mean of that over draws."""
    monkeypatch.setattr(fitting, "program_of", lambda prior: None)  # slow, and for the audit alone
    monkeypatch.setattr(module_fitter, "NOISE_LEVELS", [1e-3])
    monkeypatch.setattr(module_fitter, "TRIAL_ROWS", 100)
    points = torch.cartesian_prod(*[torch.tensor([-1.0, 1.0])] * 4)
    clean, prior, gaps = (points[:, 0] > 0).long(), Tied(), []

    def draw(n):
        rows = torch.randint(16, (n,))
        return points[rows], clean[rows] ^ (torch.rand(n) < 0.2)

    def train(model, x, y, steps):
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(steps):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x), y).backward()
            optimizer.step()
        return model

    train(prior, *draw(1000), 100)  # a good prior keeps the certificates near the truth
    options = {"epochs": 2, "batch_size": 4000, "mc_draws": 80, "mc_batch": 100}
    options |= {"delta": 0.1, "delta_mc": 0.1, "shared_variance": True}
    options |= {"repeats": "draws", "pretrained": True}
    for seed in range(200):
        x, y = draw(8000)
        model = train(copy.deepcopy(prior), x, y, 1)
        found = genbounds.certify(model, prior, x, y, seed=seed, **options)
        wrong = (found.predict(points.repeat(8, 1), seed=seed) != clean.repeat(8)).float().mean()
        gaps.append(found.value - (0.2 + 0.6 * float(wrong)))
    assert np.mean(np.array(gaps) < 0) <= 0.2
    assert np.median(gaps) < 0.15


def test_pooling_first_changes_no_output():
    module, x = LeNet(inputs=784, outputs=10).module(), torch.randn(3, 1, 28, 28)
    swapped = module_sampler.pooling_first(copy.deepcopy(module))
    assert isinstance(swapped[1], nn.MaxPool2d)
    assert torch.equal(swapped(x), module(x))
