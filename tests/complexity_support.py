"""Small fitted networks, and naive twins of their measures in float64."""

import copy

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import genbounds
from genbounds.measures.complexity.catalogue import GROUPS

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


def linear(weights, start=None):
    """With one output, and its initial form."""
    models = [nn.Linear(len(weights), 1, bias=False).double() for _ in range(2)]
    for model, values in zip(models, (weights, start or [0.0] * len(weights)), strict=True):
        model.weight.data = torch.tensor([values], dtype=torch.float64)
    return models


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
