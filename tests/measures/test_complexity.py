"""Each measure beside a closed form or a naive twin in float64, and the faults of public code."""

import copy
import math
from importlib import import_module

import numpy as np
import pytest
import torch
from scipy.optimize import brentq
from scipy.stats import norm
from torch import nn
from torch.nn import functional

import genbounds
from genbounds.core.arrays import Examples
from genbounds.measures.complexity import noise, outputs, search
from genbounds.measures.complexity.catalogue import FORMULAS, GROUPS, module_of
from genbounds.measures.complexity.rows import MeasureSettings
from genbounds.measures.complexity.subject import Subject
from genbounds.networks.importing import import_checkpoint, import_network

M, DELTA, E = 240, 0.02, 1e-3
NORMS = list(GROUPS["cheap"])[:18]


def fitted(model, shape=(5,), m=M, steps=150, dtype=torch.float64):
    generator = torch.Generator().manual_seed(0)
    y = torch.arange(m) % 3
    centres = torch.randn(3, *shape, generator=generator, dtype=dtype)
    x = centres[y] + 0.5 * torch.randn(m, *shape, generator=generator, dtype=dtype)
    initial = copy.deepcopy(model.to(dtype))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(steps):
        optimizer.zero_grad()
        functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return model.eval(), initial, x, y


def measured(problem, names=None, **options):
    return genbounds.complexity_measures(*problem, measures=names, **options).set_index("measure")


def subject_for(model, initial, x, y):
    checkpoint, _ = import_checkpoint(import_network(model, x.shape[1:]), initial)
    return Subject(checkpoint, Examples(x.numpy(), y.numpy()), MeasureSettings())


def linear(weights, start=None):
    """With one output, and its initial form."""
    models = [nn.Linear(len(weights), 1, bias=False).double() for _ in range(2)]
    for model, values in zip(models, (weights, start or [0.0] * len(weights)), strict=True):
        model.weight.data = torch.tensor([values], dtype=torch.float64)
    return models


@pytest.fixture(scope="module")
def mlp():
    torch.manual_seed(0)
    parts = [nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 6), nn.ReLU(), nn.Linear(6, 3)]
    return fitted(nn.Sequential(*parts))


@pytest.fixture(scope="module")
def table(mlp):
    return measured(mlp, delta=DELTA)


def matrices(model):
    return [layer.weight.detach().numpy() for layer in model[::2]]


def naive_margins(model, x, y):
    rows = zip(model(x).tolist(), y.tolist(), strict=True)
    return np.array([f[k] - max(f[:k] + f[k + 1 :]) for f, k in rows])


def naive_norms(model, initial, x, y):
    w, z = matrices(model), matrices(initial)
    s, f = (np.array([np.linalg.norm(k, kind) ** 2 for k in w]) for kind in (2, "fro"))
    moves = [now - before for now, before in zip(w, z, strict=True)]
    v, u = (np.array([np.linalg.norm(k, kind) ** 2 for k in moves]) for kind in (2, "fro"))
    g2, d, paths = np.percentile(naive_margins(model, x, y), 10) ** 2, len(w), np.ones(5)
    for layer in model[::2]:
        paths = layer.weight.detach().numpy() ** 2 @ paths + layer.bias.detach().numpy() ** 2
    found = {"params": sum(k.size for k in w), "inverse_margin": 1 / g2}
    found |= {"spec_init": s.prod() / g2 * sum(u / s), "spec_orig": s.prod() / g2 * sum(f / s)}
    for name, product in (("spec", s.prod()), ("fro", f.prod())):
        for suffix, value in (("", product), ("_over_margin", product / g2)):
            found[f"prod_of_{name}{suffix}"] = value
            found[f"sum_of_{name}{suffix}"] = d * value ** (1 / d)
    found |= {"fro_over_spec": sum(f / s), "fro_dist": sum(u), "dist_spec_init": sum(v)}
    found |= {"param_norm": sum(f), "path_norm": sum(paths)}
    return found | {"path_norm_over_margin": sum(paths) / g2}


def test_the_catalogue_names_what_the_groups_compute(table):
    for group, members in GROUPS.items():
        assert list(import_module(module_of(group)).MEASURES) == list(members)
    assert list(table.index) == list(FORMULAS)
    assert table["value"].notna().sum() == 36


@pytest.mark.parametrize("name", NORMS)
def test_a_norm_measure_equals_its_naive_twin(mlp, table, name):
    assert table["value"][name] == pytest.approx((naive_norms(*mlp)[name] / M) ** 0.5, rel=1e-9)
    assert table["note"][name] == ""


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


def test_the_measures_from_gradients_equal_their_naive_twins(mlp, table):
    model, _, x, y = mlp
    parameters, values = dict(model.named_parameters()), table["value"]
    flat = torch.cat([p.detach().ravel() for p in parameters.values()])
    is_weight = torch.cat([torch.full((p.numel(),), p.ndim > 1) for p in parameters.values()])

    def losses(flat):
        parts = zip(
            parameters.items(), flat.split([p.numel() for p in parameters.values()]), strict=True
        )
        logits = torch.func.functional_call(model, {k: v.view_as(p) for (k, p), v in parts}, x)
        return functional.cross_entropy(logits, y, reduction="none")

    gradients = torch.autograd.functional.jacobian(losses, flat)
    hessian = torch.autograd.functional.hessian(lambda flat: losses(flat).mean(), flat)
    fisher_rao = 4**2 * (gradients @ (flat * is_weight)).square().mean()
    assert values["fisher_rao"] == pytest.approx(float(fisher_rao / M) ** 0.5)
    assert values["gradient_noise"] == pytest.approx(float(gradients.var(0, correction=0).sum()))
    assert values["hessian_top"] == pytest.approx(
        float(torch.linalg.eigvalsh(hessian)[-1]), rel=2e-3
    )
    error = float(table["note"]["hessian_trace"].split()[-1])
    assert abs(values["hessian_trace"] - hessian.trace()) < 3 * error < 0.5 * hessian.trace()
    assert values["cross_entropy"] == pytest.approx(float(losses(flat).mean()))
    p = model(x).detach().softmax(dim=1)
    assert values["negative_entropy"] == pytest.approx(float((p * p.log()).sum(dim=1).mean()))


def test_mixup_equals_its_naive_twin_and_scikit_learn():
    from sklearn.metrics import davies_bouldin_score

    torch.manual_seed(0)
    model, *rest = fitted(nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 3)), steps=3)
    x, y = rest[1:]
    other = outputs.partners(y.numpy(), seed=0)
    assert (y[other] == y).all()
    assert (other != np.arange(M)).all()
    error = (naive_margins(model, (x + x[other]) / 2, y) <= 0).mean()
    index = davies_bouldin_score(model[:2](x).detach(), y)
    values = measured((model, *rest), ["mixup_error", "mixup_davies_bouldin"])["value"]
    assert error > 0
    assert list(values) == pytest.approx([error, error * index])


def test_a_negative_margin_is_not_made_positive(mlp):
    model, initial, x, y = mlp
    wrong = torch.where(torch.arange(M) < M // 4, (y + 1) % 3, y)
    rows = measured((model, initial, x, wrong), NORMS)
    over_margin = [name for name in NORMS if "margin" in name or name.startswith("spec_")]
    assert list(rows.index[rows["value"].isna()]) == over_margin
    assert rows["note"][over_margin].str.contains("not positive").all()


@pytest.mark.parametrize("stride", [1, 2])
def test_a_convolutions_norm_is_called_an_upper_bound_and_is_one(stride):
    torch.manual_seed(0)
    convolution = nn.Conv2d(2, 3, 3, stride, padding=1, bias=False)
    head = nn.Linear(3 * (6 // stride) ** 2, 3)
    problem = fitted(nn.Sequential(convolution, nn.ReLU(), nn.Flatten(), head), (2, 6, 6), steps=5)
    matrix = convolution(torch.eye(72).double().view(72, 2, 6, 6)).flatten(1)
    exact = math.prod(float(torch.linalg.norm(k.detach(), 2)) for k in (matrix, head.weight))
    rows = measured(problem, ["prod_of_spec", "prod_of_fro"])
    assert exact < rows["value"]["prod_of_spec"] * M**0.5 < 1.25 * exact
    assert list(rows["note"]) == ["a convolution's spectral norm is an upper bound", ""]


def test_batch_norm_is_folded_into_the_layer_before_it():
    torch.manual_seed(0)
    problem = fitted(nn.Sequential(nn.Linear(5, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 3)))
    fused = [
        nn.Sequential(nn.utils.fuse_linear_bn_eval(*model.eval()[:2]), *model[2:])
        for model in problem[:2]
    ]
    names = [*NORMS, *GROUPS["noise"], *GROUPS["sharpness"]]
    values = [measured(k, names)["value"] for k in (problem, (*fused, *problem[2:]))]
    assert list(values[0]) == pytest.approx(list(values[1]))


class SkipPastNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(5, 8), nn.BatchNorm1d(8), nn.Linear(8, 3)

    def forward(self, x):
        hidden = self.first(x)
        return self.last((self.norm(hidden) + hidden).relu())


def test_a_batch_norm_with_a_skip_around_it_is_not_folded():
    torch.manual_seed(0)
    model, *_ = problem = fitted(SkipPastNorm())
    rows = measured(problem, ["param_norm", "path_norm", "prod_of_fro"])
    squares = sum(
        float(layer.weight.detach().square().sum()) for layer in (model.first, model.last)
    )
    assert rows["value"]["param_norm"] == pytest.approx((squares / M) ** 0.5)
    assert "cannot be folded" in rows["note"]["path_norm"]
    assert "ignores the skips" in rows["note"]["prod_of_fro"]


def test_attention_gets_the_measures_that_need_no_layers_and_a_reason_for_the_rest():
    torch.manual_seed(0)
    block = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0, batch_first=True)
    model = nn.Sequential(block, nn.Flatten(), nn.Linear(8, 3))
    rows = measured(fitted(model, (2, 4), m=90, steps=40, dtype=torch.float32))
    layered = [name for name in NORMS if any(k in name for k in ("spec", "_of_", "path"))]
    assert list(rows.index[rows["value"].isna()]) == layered
    assert rows["note"][layered].str.contains("layer 0").all()


def test_a_product_beyond_floats_is_taken_in_logarithms():
    layers = [nn.Linear(1, 1, bias=False).double() for _ in range(200)]
    for layer, weight in zip(layers, [1e-3] * 100 + [1e3] * 100, strict=True):
        layer.weight.data.fill_(weight)
    problem = (nn.Sequential(*layers), None, torch.ones(4, 1).double(), torch.ones(4).long())
    rows = measured(problem, ["prod_of_spec", "sum_of_fro", "fro_dist"])
    assert list(rows["value"][:2]) == pytest.approx([0.5, (200 / 4) ** 0.5])
    assert "initial weights" in rows["note"]["fro_dist"]


def test_the_call_leaves_the_model_alone_and_gives_the_same_again(mlp, table):
    before, state = copy.deepcopy(mlp[0].state_dict()), torch.get_rng_state()
    names = ["pacbayes_orig", "sharpness_mag_flatness", "hessian_trace"]
    assert measured(mlp, names, delta=DELTA).equals(table.loc[names])
    assert all(torch.equal(value, before[name]) for name, value in mlp[0].state_dict().items())
    assert torch.equal(state, torch.get_rng_state())


def test_an_own_measure_gets_what_it_names(mlp, table):
    def own(loss, y, x, model, gamma, power=2):
        return -loss(model(x), y) / gamma**power

    expected = -table["value"]["cross_entropy"] * table["value"]["inverse_margin"] ** 2 * M
    assert measured(mlp, [own])["value"]["own"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"measures": ["path_nrom"]}, "Did you mean 'path_norm'"),
        ({"measures": [lambda model, x, labels: 0]}, "asks for 'labels'"),
        ({"loss": "logistic"}, "does not fit"),
        ({"delta": 0}, "delta must"),
    ],
)
def test_a_wrong_argument_is_named(mlp, options, words):
    with pytest.raises(genbounds.GenboundsError, match=words):
        genbounds.complexity_measures(*mlp, **options)


def test_a_network_at_chance_is_not_called_flat():
    torch.manual_seed(0)
    layers = [part for _ in range(4) for part in (nn.Linear(8, 8), nn.ReLU())]
    model = nn.Sequential(*layers, nn.Linear(8, 2))
    x, y = torch.randn(400, 8), torch.arange(400) % 2
    row = measured((model, None, x, y), ["pacbayes_flatness"]).iloc[0]
    assert np.isnan(row["value"])
    assert "search" in row["note"]


def test_a_squared_loss_takes_the_squashed_output_as_in_training(mlp):
    model, initial = (nn.Sequential(*part, nn.Sigmoid()) for part in mlp[:2])
    x, y = mlp[2:]
    losses = (model(x) - functional.one_hot(y)).square().mean(dim=1)
    gradients = torch.stack(
        [
            nn.utils.parameters_to_vector(
                torch.autograd.grad(loss, [*model.parameters()], retain_graph=True)
            )
            for loss in losses
        ]
    )
    found = measured((model, initial, x, y), ["cross_entropy", "gradient_noise"], loss="squared")
    expected = [losses.mean().item(), gradients.var(dim=0, correction=0).sum().item()]
    assert found["value"].tolist() == pytest.approx(expected)
