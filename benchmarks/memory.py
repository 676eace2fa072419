"""Measure peak memory with ten times the images or the draws, each in a process of its own.

With --imagenet, a hold-out bound also runs on 50,000 images of 224 × 224.
"""

import timing  # noqa: F401  # isort: skip
import argparse
import copy
import csv
import logging
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import earlier
import numpy as np
import torch
from torch import nn

import genbounds
from genbounds.networks.image_models import LeNet


class Generated(torch.utils.data.Dataset):
    def __init__(self, count, side):
        self.count, self.side = count, side

    def __len__(self):
        return self.count

    def __getitem__(self, row):
        pixels = np.random.default_rng(row).bytes(3 * self.side**2)
        return np.frombuffer(pixels, np.uint8).reshape(3, self.side, -1) / np.float32(255), row % 10


def hold_out(count, side=96):
    parts = nn.Conv2d(3, 8, 8, 8), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten()
    genbounds.hold_out_bound(nn.Sequential(*parts, nn.Linear(32, 10)), Generated(count, side))


def certificate(draws):
    x, y = torch.rand(2000, 1, 28, 28), torch.randint(10, (2000,))
    initial = copy.deepcopy(model := LeNet(inputs=784, outputs=10).module())
    for parameter in model.parameters():
        parameter.data *= 1.1
    genbounds.certify(model, initial, x, y, epochs=1, mc_draws=draws, device="cpu")


def _peak_mb(work, *arguments):
    logging.basicConfig(level=logging.ERROR)
    work(*arguments)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def peak_mb(work, *arguments):
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(_peak_mb, work, *arguments).result()


def front_end_mb(count):
    """Give the larger peak of the jobs that read a study's file and pass it through a front end."""
    rng, model = np.random.default_rng(0), {"name": "mlp", "hidden": []}
    study = {"data": {"name": "file", "path": "x.npy", "label": "y.npy", "divisor": 255}}
    study |= {"model": model | {"front_end": {"name": "gradients", "cells": 4}}, "sizes": [100]}
    with tempfile.TemporaryDirectory() as name:
        np.save(Path(name, "x.npy"), rng.integers(256, size=(count, 64, 64), dtype=np.uint8))
        np.save(Path(name, "y.npy"), rng.integers(10, size=count))
        earlier.run_studies(earlier.ROOT, {"s": study}, Path(name))
        jobs = csv.DictReader(Path(name, "results/s/provenance/jobs.csv").read_text().splitlines())
    return max(float(k["peak_memory_mb"]) for k in jobs if k["stage"] in ("dataset", "features"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--imagenet", action="store_true")
    arguments = parser.parse_args()
    for name, measure, count in (
        ("A hold-out bound on {:,} and {:,} images", lambda k: peak_mb(hold_out, k), 1000),
        ("A front end on {:,} and {:,} images", front_end_mb, 3000),
        ("LeNet-5's certificate by {:,} and {:,} draws", lambda k: peak_mb(certificate, k), 500),
    ):
        small, large = measure(count), measure(10 * count)
        peaks = f"{small:.0f} and {large:.0f} MB, {large / small:.2f}×"
        print(f"{name.format(count, 10 * count)}: {peaks}", flush=True)
    if arguments.imagenet:
        print(f"50,000 images of 224 × 224: {peak_mb(hold_out, 50_000, 224):.0f} MB")


if __name__ == "__main__":
    main()
