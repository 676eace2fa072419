"""The documented Python calls on fixed inputs. calls.json is what the release printed."""

import copy
import json

import numpy as np
import torch
from torch import nn

import genbounds
from genbounds.optim import SGLD, EntropySGD, EntropySGLD


def trained(make_optimizer, steps=40):
    torch.manual_seed(0)
    x = torch.tensor(np.random.default_rng(0).standard_normal((400, 6), np.float32))
    y = (x[:, 0] > 0).long()
    model = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 2))
    initial = copy.deepcopy(model.state_dict())
    optimizer = make_optimizer(model.parameters())
    for _ in range(steps):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return model, initial, x, y


def mean_margin(weights, initial, margins, gamma):
    return margins.mean() / gamma


def numbers():
    arguments = trained(lambda parameters: torch.optim.SGD(parameters, 0.5))
    own = {"bounds": ["path_norm", mean_margin], "margin_rules": ["best"]}
    found = {
        "bounds": genbounds.margin_bounds(*arguments, gamma=1.0).to_dict("records"),
        "own bound": genbounds.margin_bounds(*arguments, **own).to_dict("records"),
    }
    chosen = {"theorem": ["catoni", "maurer"], "candidates": 3, "axes": "principal", "seed": 5}
    for name, options in {"certificate": {}, "chosen certificate": chosen}.items():
        seed = options.get("seed", 0)
        certificate = genbounds.certify(
            *arguments, epochs=4, mc_draws=20_000, mc_seed=seed, **options
        )
        found[name] = [certificate.terms]
    for kind, options in {SGLD: {}, EntropySGD: {}, EntropySGLD: {"tau": 100}}.items():
        model, *_ = trained(lambda parameters, k=kind, o=options: k(parameters, **o))
        found[kind.__name__] = [{k: v.norm().item() for k, v in model.state_dict().items()}]
    return found


if __name__ == "__main__":
    print(json.dumps(numbers(), indent=1))
