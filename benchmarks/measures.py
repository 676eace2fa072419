"""Time the complexity measures of one network of the bench.

All 36 run beside an earlier commit. The Hessian's trace and top eigenvalue run beside PyHessian,
each to the same accuracy. It needs CIFAR-10, and `pip install --no-deps pyhessian`.
"""

import timing  # isort: skip
import argparse
import copy
import json
import tempfile
from pathlib import Path

import earlier
import numpy as np
import torch
from torch import nn

import genbounds

M, TIMED_PROBES = 600, 20
TIMED = """
import json, sys, time, torch, genbounds
problem = torch.load(sys.argv[1], weights_only=False)
genbounds.complexity_measures(*problem[:2], problem[2][:20], problem[3][:20])
times = []
for _ in range(3):
    started = time.process_time()
    table = genbounds.complexity_measures(*problem, examples=600)
    times.append(time.process_time() - started)
print(json.dumps([sorted(times)[1], dict(zip(table["measure"], table["value"]))]))
"""
STUDY = {
    "data": "cifar10",
    "model": {"name": "cnn", "kernel": 3, "stride": 2, "width": 32, "depth": 3},
    "train": {"loss": "softmax_ce", "lr": 0.02, "momentum": 0.9, "batch_size": 32}
    | {"shuffle": True, "stop": {"loss": 0.1}, "max_epochs": 300},
    "sizes": [M],
}


def trained(scratch):
    """Train by the bench's recipe, and return the two modules with the training set."""
    from genbounds.networks.cnn import Cnn
    from genbounds.store.checkpoint import CheckpointFile
    from genbounds.store.examples import SampleFile

    earlier.run_studies(earlier.ROOT, {"bench": STUDY}, scratch / "bench")
    (file,) = map(CheckpointFile, scratch.glob("bench/results/cache/train/*.h5"))
    checkpoint = file.load(Cnn.model_validate(file.settings()["model"]))
    network = checkpoint.network
    x, y = file.input("sample", SampleFile).load(file.input("dataset", SampleFile).path)
    initial = network.with_weights(checkpoint.initial).module()
    return network.module().eval(), initial, torch.tensor(x).flatten(1), torch.tensor(y)


def beside_earlier(problem, scratch, commit):
    torch.save(problem, file := scratch / "problem.pt")
    checkouts = earlier.checkout(commit, scratch), earlier.ROOT
    (before, old), (now, new) = (json.loads(earlier.python(k, TIMED, file)) for k in checkouts)
    moved = {
        name: f"{new[name] / old[name]:.3f}"
        for name in old
        if not np.isclose(new[name], old[name], 0.002)
    }
    print(f"All {len(new)} measures: {before:.1f} s → {now:.1f} s, {before / now:.2f}×")
    print(f"Values that moved by over 0.2%, as a ratio: {moved}")


def beside_pyhessian(model, initial, x, y):
    from pyhessian import hessian

    def ours(name, seed=0):
        return genbounds.complexity_measures(model, initial, x, y, measures=name, seed=seed).iloc[0]

    def peer():
        return hessian(copy.deepcopy(model), nn.CrossEntropyLoss(), data=(x, y), cuda=False)

    # The peer gets as many probes as it needs for our standard error.
    trace, top = ours("hessian_trace"), ours("hessian_top")["value"]
    error = float(trace["note"].rpartition(" ")[2])
    probes = peer().trace(maxIter=60, tol=0)
    needed = round(np.var(probes, ddof=1) / error**2)
    exact = peer().eigenvalues(maxIter=100, tol=1e-6)[0][0]
    tolerance = next(
        (k for k in (1e-2, 1e-3, 1e-4) if abs(peer().eigenvalues(tol=k)[0][0] / exact - 1) < 1e-3),
        1e-5,
    )
    print(f"Trace: {trace['value']:.0f} ± {error:g}. The peer's is {np.mean(probes):.0f}.")
    print(f"Top eigenvalue: {top:.3f}. The peer's converges to {exact:.3f}.")
    print(f"The peer needs {needed} probes, and the tolerance {tolerance:g} to come within 0.1%.")
    times = timing.side_by_side(
        lambda: peer().trace(maxIter=TIMED_PROBES, tol=0),
        lambda: ours("hessian_trace"),
        lambda: peer().eigenvalues(tol=tolerance),
        lambda: ours("hessian_top"),
        rounds=3,
    )
    times[0] *= needed / TIMED_PROBES  # All of its probes would take minutes a round.
    for name, theirs, own in (("Trace", *times[:2]), ("Top eigenvalue", *times[2:])):
        print(f"{name}: PyHessian {theirs:.2f} s, genbounds {own:.2f} s, {theirs / own:.2f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=earlier.RELEASE)
    with tempfile.TemporaryDirectory() as name:
        problem = trained(scratch := Path(name))
        beside_earlier(problem, scratch, parser.parse_args().against)
    beside_pyhessian(*problem)


if __name__ == "__main__":
    main()
