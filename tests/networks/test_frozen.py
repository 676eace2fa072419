"""A frozen body runs once for each example, and changes no result."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

import genbounds
from genbounds.core.arrays import Examples
from genbounds.networks import frozen
from genbounds.networks.calling import call
from genbounds.networks.importing import import_network
from genbounds.networks.inspection import stochastic_names
from genbounds.pipeline.audit import verdicts_on_results
from genbounds.training.recipe import Recipe, StopRule, TrainingSettings
from genbounds.training.train import train


class Skipping(nn.Module):
    """Its head reads two features, one of which an operation has changed in place."""

    rows = 0

    def __init__(self, middle=nn.Identity):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(6, 40), middle(), nn.ReLU(inplace=True))
        self.more, self.adapter, self.head = nn.Linear(40, 40), nn.Linear(40, 1), nn.Linear(40, 2)
        self.body.requires_grad_(False), self.more.requires_grad_(False)

    def forward(self, x):
        if not torch.compiler.is_exporting():
            Skipping.rows += len(x)
        early = self.body(x)
        late = self.more(early)
        late[:, 0] = 1
        return self.head(late + self.adapter(early)).view(x.shape[0], -1).softmax(dim=1)


class Branching(Skipping):
    def forward(self, x):
        return super().forward(x if x.isfinite().all() else 0 * x)


@pytest.fixture(autouse=True)
def _always_worth_it(monkeypatch):
    monkeypatch.setattr(frozen, "MIN_SAVED", 0)


def examples():
    x = torch.randn(400, 6)
    return x, (x[:, 0] > 0).long()


def test_the_head_on_the_features_gives_the_modules_logits_and_gradients():
    module, x = Skipping().eval(), examples()[0]
    body = frozen.frozen_body(module, names := stochastic_names(module), x.numpy(), 1)
    assert body.widths == [40, 40]
    weights = {
        name: torch.randn_like(module.get_parameter(name)).requires_grad_() for name in names
    }
    pair = body.logits(body.features(x.numpy()), weights), call(module, x, weights).logits
    torch.testing.assert_close(*pair)
    torch.testing.assert_close(*(torch.autograd.grad(k.sum(), [*weights.values()]) for k in pair))


def test_a_module_that_cannot_be_split_runs_whole():
    early, noisy = Skipping().requires_grad_(False), Skipping(nn.Dropout)
    early.body.requires_grad_()
    for module in (Branching().eval(), early.eval(), noisy.train()):
        assert not frozen.frozen_body(module, stochastic_names(module), examples()[0].numpy(), 1)


@pytest.mark.parametrize("predictor", ["stochastic", "deterministic"])
def test_a_certificate_does_not_run_the_body_at_each_step(monkeypatch, tmp_path, predictor):
    (x, y), model = examples(), Skipping()
    initial = copy.deepcopy(model)
    model.head.weight.data *= 3
    settings = {"epochs": 8, "mc_draws": 400, "pretrained": True, "predictor": predictor}
    settings |= {"shared_variance": True, "test": examples(), "networks": 8}

    def certified():
        Skipping.rows = 0
        return genbounds.certify(model, initial, x, y, **settings), Skipping.rows

    split, few = certified()
    monkeypatch.setattr(frozen, "MIN_SAVED", np.inf)
    whole, many = certified()
    assert many - few > 8 * len(x)
    assert split.value == pytest.approx(whole.value, abs=0.01)
    split.save(tmp_path / "c.h5")
    assert [verdict.word for verdict in verdicts_on_results(tmp_path / "c.h5", 4000)] == ["ok"]


@pytest.mark.parametrize(
    ("middle", "is_split"), [(nn.Identity, True), (lambda: nn.BatchNorm1d(40), False)]
)
def test_training_reuses_the_features_unless_the_body_learns(monkeypatch, middle, is_split):
    sample = Examples(*(part.numpy() for part in examples()))
    network = import_network(Skipping(middle), sample.x)
    settings = TrainingSettings(
        Recipe("sgd", "softmax_ce", see_through=True), StopRule(3, epochs=3)
    )
    Skipping.rows = 0
    first = train(network, sample, settings).network.weights
    assert (Skipping.rows < len(sample.y)) == is_split
    monkeypatch.setattr(frozen, "MIN_SAVED", np.inf)
    for name, weight in train(network, sample, settings).network.weights.items():
        np.testing.assert_allclose(first[name], weight, atol=1e-5)


def test_a_threshold_is_not_mistaken_for_the_batch_size():
    """No tried input reaches it, so a comparison of outputs would not tell."""
    module = Skipping(lambda: nn.Hardtanh(-1, 4 * frozen.ROWS)).eval()
    assert not frozen.frozen_body(module, stochastic_names(module), examples()[0].numpy(), 1)
    module.body[1].max_val += 1
    assert frozen.frozen_body(module, stochastic_names(module), examples()[0].numpy(), 1)
