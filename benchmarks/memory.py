"""The peak memory of a certificate, with ten times the draws and with a larger model."""

import timing  # noqa: F401  # isort: skip
import copy
import logging
import resource
from concurrent.futures import ProcessPoolExecutor

import torch

import genbounds
from genbounds.networks.image_models import LeNet

DRAWS = 500


def peak_mb(hidden, draws):
    logging.basicConfig(level=logging.ERROR)
    torch.manual_seed(0)
    x, y = torch.rand(2000, 1, 28, 28), torch.randint(10, (2000,))
    model = LeNet(inputs=784, outputs=10, hidden=hidden).module()
    initial = copy.deepcopy(model)
    for parameter in model.parameters():
        parameter.data *= 1.1
    genbounds.certify(model, initial, x, y, epochs=1, mc_draws=draws, device="cpu")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    cases = {
        f"LeNet-5, {DRAWS} draws": ((120, 84), DRAWS),
        "Ten times the draws": ((120, 84), 10 * DRAWS),
        "Thirty times the weights": ((4000, 84), DRAWS),
    }
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # a peak is a whole process's
        peaks = list(pool.map(peak_mb, *zip(*cases.values(), strict=True)))
    for name, peak in zip(cases, peaks, strict=True):
        print(f"{name}: {peak:.0f} MB, ratio {peak / peaks[0]:.2f}×")


if __name__ == "__main__":
    main()
