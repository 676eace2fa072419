"""The measures from noise and sharpness, and the search for their level."""

import copy
import math

import numpy as np
import pytest
import torch
from complexity_support import DELTA, E, M, linear, matrices, measured, naive_margins, naive_norms
from scipy.optimize import brentq
from scipy.stats import norm
from torch import nn

import genbounds
from genbounds.core.arrays import Examples
from genbounds.measures.complexity import noise, search
from genbounds.measures.complexity.subject import Subject
from genbounds.measures.settings import MeasureSettings
from genbounds.networks.importing import import_checkpoint


def subject_for(model, initial, x, y):
    checkpoint, _ = import_checkpoint(model, np.asarray(x), initial)
    return Subject(checkpoint, Examples(x.numpy(), y.numpy()), MeasureSettings())


def test_the_pac_bayes_and_sharpness_formulas_have_delta_in_their_logarithm(mlp, table):
    mu, twin = table["value"] ** 2 * M, naive_norms(*mlp)
    w, z = (np.concatenate([k.ravel() for k in matrices(model)]) for model in mlp[:2])
    price, variance = math.log(M / DELTA) + 10, 1 / mu["pacbayes_mag_flatness"]
    for end, radius in (("init", twin["fro_dist"]), ("orig", twin["param_norm"])):
        assert mu[f"pacbayes_{end}"] == pytest.approx(radius * mu["pacbayes_flatness"] / 4 + price)
        sharp = radius * math.log(2 * len(w)) * mu["sharpness_flatness"] / 4 + price
        assert mu[f"sharpness_{end}"] == pytest.approx(sharp)
        ratios = (E**2 + (variance + 1) * radius / len(w)) / (E**2 + variance * (w - z) ** 2)
        assert mu[f"pacbayes_mag_{end}"] == pytest.approx(np.log(ratios).sum() / 4 + price)


@pytest.mark.parametrize("size", [0.02, 30.0])
def test_sigma_is_a_standard_deviation(size):
    """Each example has a weight of its own, which the noise flips with a normal probability."""
    weights = size * np.random.default_rng(0).uniform(0.5, 2, 800)
    problem = (*linear(weights.tolist()), torch.eye(800).double(), torch.ones(800).long())
    found = 1 / (
        measured(problem, ["pacbayes_flatness", "pacbayes_mag_flatness"])["value"] * 800**0.5
    )
    drops = (
        lambda sigma: norm.cdf(-weights / sigma).mean() - 0.1,
        lambda sigma: norm.cdf(-weights / np.hypot(sigma * weights, E)).mean() - 0.1,
    )
    assert list(found) == pytest.approx([brentq(drop, 1e-6, 1e3) for drop in drops], rel=0.09)


def test_the_level_that_is_found_holds_on_all_draws_and_examples(mlp):
    subject, (model, _, x, y) = subject_for(*mlp), mlp
    drops = []
    for draw in range(noise.DRAWS):
        weights = noise.perturbed(subject, noise.uniform_deviation, noise.sigma(subject), draw)
        noisy = copy.deepcopy(model)
        noisy.load_state_dict(weights, strict=False)
        drops.append(
            (naive_margins(model, x, y) > 0).mean() - (naive_margins(noisy, x, y) > 0).mean()
        )
    assert np.mean(drops) == pytest.approx(0.1, abs=0.01)


def test_noise_meets_only_the_weights_that_are_counted_and_keeps_its_direction(mlp):
    subject = subject_for(*mlp)
    small, large = (noise.perturbed(subject, noise.uniform_deviation, k, 3) for k in (1.0, 2.0))
    assert list(small) == list(subject.weights) == ["0.weight", "2.weight", "4.weight"]
    for name, weight in subject.tensors.items():
        assert torch.allclose(large[name] - weight, 2 * (small[name] - weight))


def test_a_rise_in_accuracy_is_no_drop_and_a_failed_search_says_so():
    problem = (*linear([-1.0] * 200), torch.eye(200).double(), torch.ones(200).long())
    rows = measured(problem, ["pacbayes_flatness", "pacbayes_mag_orig", "sharpness_flatness"])
    assert rows["value"].isna().all()
    assert rows["note"].str.contains("the search for .* failed").all()


@pytest.mark.parametrize("start", [1e-6, 0.05, 1e4])
def test_the_search_finds_a_root_from_afar_and_stops_at_a_jump(start):
    assert search.search(lambda level: min(0.9, level**3), start).drop == pytest.approx(
        0.1, abs=0.01
    )
    at_jump = search.search(lambda level: 0.05 if level < 1 else 0.5, start)
    assert search.found(at_jump, "σ") == pytest.approx(1, rel=0.01)
    with pytest.raises(genbounds.NotCovered, match=r"the nearest is 0\.050"):
        search.found(search.search(lambda level: min(0.05, level), start), "σ")


def test_sharpness_of_a_linear_classifier():
    """With positive inputs, the worst change lowers every weight, for all examples at once."""
    x = torch.rand(1000, 3, generator=torch.Generator().manual_seed(0)).double()
    w = torch.tensor([3.0, 1.0, -0.1]).double()
    x = x[x @ w > 0]
    rows = measured(
        (*linear(w.tolist()), x, torch.ones(len(x)).long()),
        ["sharpness_flatness", "sharpness_mag_flatness"],
    )
    for value, sides in zip(rows["value"], (torch.ones(3).double(), w.abs() + E), strict=True):
        low, high = np.quantile(x @ w / (x @ sides), [0.088, 0.112])
        assert low <= 1 / (value * len(x) ** 0.5) <= high


def test_a_network_at_chance_is_not_called_flat():
    torch.manual_seed(0)
    layers = [part for _ in range(4) for part in (nn.Linear(8, 8), nn.ReLU())]
    model = nn.Sequential(*layers, nn.Linear(8, 2))
    x, y = torch.randn(400, 8), torch.arange(400) % 2
    row = measured((model, None, x, y), ["pacbayes_flatness"]).iloc[0]
    assert np.isnan(row["value"])
    assert "search" in row["note"]


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh])
def test_the_trace_is_unbiased_by_either_kind_of_probe(activation):
    """The Gauss-Newton matrix has the Hessian's trace only for the ReLU."""
    model = nn.Sequential(nn.Linear(3, 4), activation(), nn.Linear(4, 3)).double()
    x, y = 3 * torch.randn(1500, 3).double(), torch.randint(3, (1500,))
    names, arrays = zip(*model.named_parameters(), strict=True)

    def loss(*weights):
        logits = torch.func.functional_call(model, dict(zip(names, weights, strict=True)), x)
        return nn.functional.cross_entropy(logits, y)

    blocks = torch.autograd.functional.hessian(loss, arrays)
    exact = sum(blocks[k][k].reshape(w.numel(), -1).trace() for k, w in enumerate(arrays))
    (row,) = genbounds.complexity_measures(model, None, x, y, measures="hessian_trace").itertuples()
    error = float(row.note.rpartition(" ")[2])
    assert abs(row.value - exact) < 3 * error < 0.4 * exact


def test_per_example_gradients_of_a_module_that_cannot_be_vectorised():
    class Branching(nn.Linear):
        def forward(self, x):
            return super().forward(x if x.isfinite().all() else 0 * x)

    (branching := Branching(3, 2)).load_state_dict((plain := nn.Linear(3, 2)).state_dict())
    data = torch.randn(50, 3), torch.randint(2, (50,))
    first, second = (
        genbounds.complexity_measures(k, None, *data, measures="gradient_noise")["value"][0]
        for k in (plain, branching)
    )
    assert first == pytest.approx(second)
