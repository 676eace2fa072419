"""What the library's tests share. It needs neither the pipeline nor Snakemake."""

import copy
import math

import mpmath
import numpy as np
import pytest
import torch
from scipy import integrate
from torch import nn

from genbounds.core.arrays import Examples
from genbounds.core.runtime import ON_CPU
from genbounds.data.user_file import UserFile
from genbounds.measures.bounds import bound_rows
from genbounds.measures.measurement import Measurement
from genbounds.measures.norms import measure_norms
from genbounds.measures.settings import BoundSettings
from genbounds.measures.terms import MEASURES
from genbounds.methods.pac_bayes.gaussian import Gaussian, grid_variance
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.networks.cnn import Cnn
from genbounds.networks.mlp import Mlp
from genbounds.networks.network import Checkpoint, Network
from genbounds.task.task import Task
from genbounds.verify.audit import verdicts_on_files


class Functional(nn.Module):
    def __init__(self, activation=torch.relu, skip=False):
        super().__init__()
        self.head, self.body = nn.Linear(4, 2), nn.Linear(4, 4, bias=False)
        self.activation, self.skip = activation, skip

    def forward(self, x):
        x = x.view(x.size(0), -1)
        hidden = self.activation(self.body(x))
        return self.head(hidden + x if self.skip else hidden)


def chain(*middle):
    return nn.Sequential(nn.Linear(4, 16), *middle, nn.Linear(16, 2))


def trained(model, n=1000, shape=(4,)):
    """With its initial weights and its examples, whose class is the sign of their first number."""
    torch.manual_seed(0)
    x = torch.randn(n, *shape)
    y, initial = (x.flatten(1)[:, 0] > 0).long(), copy.deepcopy(model.state_dict())
    optimizer = torch.optim.SGD(model.parameters(), 0.5)
    for _ in range(60):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return model, initial, x, y


class Tied(nn.Module):
    """Batch norm, and one matrix that is used twice."""

    def __init__(self, inputs=4):
        super().__init__()
        self.first, self.second = nn.Linear(inputs, inputs), nn.Linear(inputs, inputs)
        self.second.weight = self.first.weight
        self.norm, self.head = nn.BatchNorm1d(inputs), nn.Linear(inputs, 2)

    def forward(self, x):
        return self.head(x + self.second(nn.functional.gelu(self.norm(self.first(x)))))


def audited(certificate, folder):
    """What `genbounds verify` says of it, once saved."""
    certificate.save(folder / "certificate.h5")
    (verdict,) = verdicts_on_files(folder / "certificate.h5", 3000)
    return verdict


# Norms and bounds

MARGINS = np.array([-1.0, 0.5, 2, 3, 4, 5, 6, 7, 8])


def weight_matrices(weights):
    return [array.astype(float) for name, array in weights.items() if name.endswith("weight")]


def norms_of(architecture, final, initial, x):
    checkpoint = Checkpoint(Network(architecture, final), initial)
    return measure_norms(checkpoint, Examples(x, np.zeros(len(x), int)))


def measured_mlp(hidden, inputs=5, outputs=3, bias=True, m=9):
    model = Mlp(inputs=inputs, hidden=tuple(hidden), outputs=outputs, bias=bias)
    final, initial = model.initial_weights(1), model.initial_weights(0)
    x = np.random.default_rng(0).standard_normal((m, inputs))
    return final, initial, x, norms_of(model, final, initial, x)


def bound_row(bound, norms, rule="target", found=MARGINS, target=2.0, **settings):
    measurement = Measurement(norms, found, np.empty(0))
    settings = BoundSettings(margin_rules=[rule], gamma=target, **settings)
    (row,) = bound_rows({bound: MEASURES[bound]}, measurement, settings)
    return row


# Convolutions, and the explicit matrices of their linear maps

CNN = Cnn(inputs=144, outputs=3, channels=(3, 4), kernel=3, stride=2, hidden=(5,))
CNN_INPUTS = np.random.default_rng(0).standard_normal((50, 144), np.float32)
UNROLLED_CNN = Mlp(inputs=144, hidden=(3 * 5 * 5, 4 * 2 * 2, 5), outputs=3)


def matrix_of(kernel, sides, stride):
    """Its columns are torch's convolutions of the unit images of this height and width."""
    count = kernel.shape[1] * math.prod(sides)
    units = torch.eye(count, dtype=torch.float64).reshape(count, -1, *sides)
    maps = nn.functional.conv2d(units, torch.tensor(kernel).double(), stride=stride)
    return maps.flatten(1).T.numpy()


def unrolled(weights):
    """The weights of ``UNROLLED_CNN`` that compute the same as ``CNN`` with these."""
    dense = {}
    for old, new, side in (("1.", "0.", 12), ("3.", "2.", 5)):
        matrix = dense[f"{new}weight"] = matrix_of(weights[f"{old}weight"], (side, side), 2)
        bias = weights[f"{old}bias"]
        dense[f"{new}bias"] = np.repeat(bias, len(matrix) // len(bias))
    for old, new in (("6.", "4."), ("8.", "6.")):
        dense |= {new + name: weights[old + name] for name in ("weight", "bias")}
    return dense


def perturbed(seed):
    rng = np.random.default_rng(seed)
    return {
        k: v + 0.2 * rng.standard_normal(v.shape, np.float32)
        for k, v in CNN.initial_weights(0).items()
    }


# Certificates

mpmath.mp.dps = 60


def exact_kl(q, p):
    q, p = mpmath.mpf(q), mpmath.mpf(p)
    return sum(a * mpmath.log(a / b) for a, b in ((q, p), (1 - q, 1 - p)) if a)


def exact_inverse(q, budget):
    low, high = mpmath.mpf(q), mpmath.mpf(1)
    for _ in range(150):
        middle = (low + high) / 2
        low, high = (low, middle) if middle == 1 or exact_kl(q, middle) > budget else (middle, high)
    return low


def gaussians(size=50, j=300):
    rng = np.random.default_rng(0)
    centre = {"weight": rng.normal(0, 0.1, size).astype(np.float32)}
    mean = {"weight": centre["weight"] + rng.normal(0, 0.03, size).astype(np.float32)}
    variance = {"weight": (grid_variance(j) * rng.uniform(0.5, 1, size)).astype(np.float32)}
    return Gaussian(mean, variance), Gaussian(centre, {"weight": np.array(grid_variance(j))})


ROTATION = np.array([[0.6, -0.8], [0.8, 0.6]])
ROTATED = Gaussian(
    {"weight": np.array([[0.3, 0.1]])}, {"weight": np.array([[0.01, 0.5]])}, {"weight": ROTATION}
)
COVARIANCE = ROTATION @ np.diag([0.01, 0.5]) @ ROTATION.T


def posterior_problem(outputs=1, n=400):
    x = np.random.default_rng(0).standard_normal((n, 4), np.float32)
    y = x[:, : max(2, outputs)].argmax(axis=1)
    model = Mlp(inputs=4, hidden=(12,), outputs=outputs)
    start, centre = model.initial_weights(1), model.initial_weights(0)
    return Checkpoint(Network(model, start), centre), Examples(x, y)


def posterior_of(checkpoint, examples, runtime=ON_CPU, **settings):
    """Fit a posterior for a ReLU chain."""
    network = checkpoint.network
    initial = network.with_weights(checkpoint.initial)
    task = Task(train=examples, network=network, initial=initial, is_chain=True)
    return PacBayes(**settings).fit(task, runtime)


# Entropy-SGD and the Langevin chain. On L(w) = ½ Σ hᵢ(wᵢ − aᵢ)², the Gibbs posterior around w is
# Gaussian, with the mean (h·a + γw)/(h + γ) and the variance 1/(τ(h + γ)).

H, A, W, TAU, GAMMA = 2.0, 1.0, 0.6, 10.0, 3.0
COPIES = 20_000  # independent coordinates, each a chain of its own


def quadratic_loss(w):
    return H * (w - A) ** 2 / 2


def local_entropy(w):
    def density(v):
        return math.exp(-TAU * quadratic_loss(v) - TAU * GAMMA * (v - w) ** 2 / 2)

    return math.log(integrate.quad(density, -10, 10, points=[w])[0])


def seeded_copies():
    torch.manual_seed(0)
    return torch.full((COPIES,), W, dtype=torch.float64, requires_grad=True)


# Training


LOSSES = ["sigmoid_ce", "softmax_ce", "squared", "logistic"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch sees no GPU")


def training_problem(seed, depth, loss="sigmoid_ce"):
    rng = np.random.default_rng(seed)
    inputs, count = int(rng.integers(1, 40)), int(rng.integers(5, 300))
    outputs = 1 if loss == "logistic" else int(rng.integers(2, 6))
    hidden, bias = tuple(rng.integers(3, 70, depth).tolist()), bool(rng.integers(2))
    model = Mlp(inputs=inputs, hidden=hidden, outputs=outputs, bias=bias)
    x = rng.standard_normal((count, inputs), np.float32) / np.float32(np.sqrt(inputs))
    x[rng.random(x.shape) < 0.3] = 0
    sample = Examples(x, rng.integers(max(2, outputs), size=count))
    return Network(model, model.initial_weights(seed)), sample


def sparse_problem(hidden=(130,), outputs=3, bias=True):
    """Large enough for the routes that skip zeros. One row and one column have nothing else."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((150, 512), np.float32) * (rng.random((150, 512)) < 0.1) / 7
    x[3], x[:, 5] = 0, 0
    model = Mlp(inputs=512, hidden=hidden, outputs=outputs, bias=bias)
    sample = Examples(x, rng.integers(max(2, outputs), size=len(x)))
    return Network(model, model.initial_weights(0)), sample


def assert_same_training(trainer, expected, count, start, tolerance=2e-5):
    for epoch in range(2):
        order = np.random.default_rng(epoch).permutation(count)
        trainer.run_epoch(order, 0)
        expected.run_epoch(order, 0)
    got, wanted = trainer.weights(), expected.weights()
    assert list(got) == list(wanted)
    assert max(np.abs(wanted[name] - start[name]).max() for name in start) > 10 * tolerance
    for name in wanted:
        np.testing.assert_allclose(got[name], wanted[name], atol=tolerance)
    np.testing.assert_allclose(trainer.logits(slice(9)), expected.logits(slice(9)), atol=1e-3)


# Users' files

FILE_X = np.array([[1.5, -2], [0.25, 1000], [3, 4], [-1.125, 0], [2, 7]], np.float32)
FILE_LABELS = ["été", "hiver", "été", "hiver", "hiver"]
FILE_ROWS = sorted(zip(FILE_X.tolist(), FILE_LABELS, strict=True))


def read_rows(path, label="Saison", **settings):
    dataset = UserFile(path=str(path), label=label, test_fraction=0.4, **settings).load()
    parts = dataset.train, dataset.test
    x, y = np.concatenate([p.flat for p in parts]), np.concatenate([p.y for p in parts])
    return sorted(zip(x.tolist(), [dataset.class_names[label] for label in y], strict=True))


# Deterministic predictors


def noisy_halves(n, noise, seed, inputs=2):
    """The class is the sign of the first number, and is flipped with the probability ``noise``."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (n, inputs)).astype(np.float32)
    return Examples(x, ((x[:, 0] > 0) ^ (rng.random(n) < noise)).astype(np.int64))


class Interrupting:
    """A saved state, whose work is stopped after so many saves and then started again."""

    def __init__(self, saves):
        self.left, self.state = saves, None

    def load(self):
        return self.state

    def save_if_due(self, state):
        self.state, self.left = copy.deepcopy(state()), self.left - 1
        if not self.left:
            raise InterruptedError

    def run(self, work):
        with pytest.raises(InterruptedError):
            work(self)
        return work(self)


# Premises


def coin_flips(n, inputs=100, seed=0):
    """Every predictor errs on half of new ones."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, inputs), np.float32)
    return torch.tensor(x), torch.tensor(rng.integers(2, size=n))


def mlp(inputs=100, hidden=64):
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, 2))


def fitted(model, x, y, steps=150, lr=0.01, until=0.0):
    """It stops early once its training error is below ``until``."""
    optimizer = torch.optim.Adam(model.parameters(), lr)
    for _ in range(steps):
        logits = model(x)
        if (logits.argmax(dim=1) != y).float().mean() < until:
            break
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits, y).backward()
        optimizer.step()
    return model
