"""A certificate of each kind that Python gives. The release saved them in certificates/."""

import copy
import json
import sys

import numpy as np
import torch
from sklearn.svm import SVC
from torch import nn

import genbounds

X = torch.tensor(np.random.default_rng(0).standard_normal((600, 4), np.float32))
Y = (X[:, 0] > 0).long()
TRAIN, TEST = (X[:400], Y[:400]), (X[400:], Y[400:])


def trained(activation):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 8), activation, nn.Linear(8, 2))
    initial, optimizer = copy.deepcopy(model), torch.optim.SGD(model.parameters(), 0.5)
    for _ in range(40):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(TRAIN[0]), TRAIN[1]).backward()
        optimizer.step()
    return model, initial


def certificates():
    chain, module = trained(nn.ReLU()), trained(nn.Tanh())
    return {
        "chain": genbounds.certify(*chain, *TRAIN, epochs=4, mc_draws=20_000, mc_seed=0, test=TEST),
        "module": genbounds.certify(*module, *TRAIN, epochs=4, mc_draws=200, mc_seed=0, test=TEST),
        "held_out_chain": genbounds.hold_out_bound(chain[0], *TEST, train_data=TRAIN[0]),
        "held_out_module": genbounds.hold_out_bound(module[0], *TEST),
        "held_out_function": genbounds.hold_out_bound(lambda x: x[:, 0] > 0.1, *TEST),
        "picks": genbounds.pick_to_learn(SVC(kernel="linear").fit, *TRAIN, test=TEST),
    }


if __name__ == "__main__":
    made = certificates()
    for name, certificate in made.items() if sys.argv[1:] else ():
        certificate.save(f"{sys.argv[1]}/{name}.h5")
    print(json.dumps({name: [found.terms] for name, found in made.items()}, indent=1))
