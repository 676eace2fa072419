"""A plain training script, which knows nothing of genbounds. It writes into the working folder."""

import csv
from itertools import product
from pathlib import Path

import numpy as np
import torch
from network import network

POOL, TEST, STEPS = 2000, 2000, 150

# Noisy 8 × 8 images, each with one bright row or one bright column.
rng = np.random.default_rng(0)
y = rng.integers(2, size=POOL + TEST)
x = rng.normal(0, 0.6, (len(y), 1, 8, 8)).astype(np.float32)
x[np.arange(len(y)), 0, rng.integers(8, size=len(y))] += 1
x[y == 1] = x[y == 1].swapaxes(2, 3)
np.savez("bars.npz", x_train=x[:POOL], y_train=y[:POOL], x_test=x[POOL:], y_test=y[POOL:])

Path("runs").mkdir(exist_ok=True)
with Path("runs.csv").open("w", newline="") as file:
    manifest = csv.writer(file)
    manifest.writerow(["final", "initial", "rows", "args.width"])
    for width, m in product([4, 16], [500, POOL]):
        torch.manual_seed(0)
        model, name = network(width), f"runs/{width}-{m}"
        rows = rng.permutation(POOL)[:m]
        np.save(f"{name}-rows.npy", rows)
        torch.save(model.state_dict(), f"{name}-initial.pt")

        optimizer = torch.optim.AdamW(model.parameters(), 0.01)
        for _ in range(STEPS):
            batch = rng.choice(rows, 64)
            logits = model(torch.from_numpy(x[batch]))
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, torch.from_numpy(y[batch])).backward()
            optimizer.step()

        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, f"{name}.pt")
        manifest.writerow([f"{name}.pt", f"{name}-initial.pt", f"{name}-rows.npy", width])
