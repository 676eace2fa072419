"""Time the 24 measures from weights and noise beside the published search for σ and σ′ alone.

The network is a small CNN that fits 5,000 noisy copies of ten patterns.
"""

import timing  # isort: skip
import copy

import torch
from torch import nn

import genbounds
from genbounds.measures.complexity import noise, norms

M, TARGET, TOLERANCE, FLOOR = 5000, 0.1, 0.01, 1e-3


def trained():
    torch.manual_seed(0)
    y = torch.randint(10, (M,))
    x = 0.15 * torch.randn(10, 3, 32, 32)[y] + torch.randn(M, 3, 32, 32)
    parts = [nn.Conv2d(3, 16, 3, 2), nn.ReLU(), nn.Conv2d(16, 16, 3, 2), nn.ReLU(), nn.Flatten()]
    model = nn.Sequential(*parts, nn.Linear(16 * 7 * 7, 10))
    initial, optimizer = copy.deepcopy(model), torch.optim.SGD(model.parameters(), 0.02, 0.9)
    for rows in torch.randint(M, (500, 64)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
        optimizer.step()
    return model.eval(), initial, x, y


@torch.no_grad()
def published_search(model, x, y, deviation):
    """Up to 15 bisections of [0, 2], each with 10 fresh draws over all examples."""

    def accuracy(model):
        return float(
            (torch.cat([model(part) for part in x.split(64)]).argmax(1) == y).float().mean()
        )

    def noisy(level):
        moved = copy.deepcopy(model)
        for weight in (p for p in moved.parameters() if p.ndim > 1):
            weight += deviation(level, weight) * torch.randn_like(weight)
        return moved

    low, high, clean = 0.0, 2.0, accuracy(model)
    for _ in range(15):
        level = (low + high) / 2
        drop = clean - sum(accuracy(noisy(level)) for _ in range(10)) / 10
        if abs(drop - TARGET) <= TOLERANCE:
            break
        low, high = (low, level) if drop > TARGET else (level, high)
    return level


def main():
    model, initial, x, y = trained()
    deviations = (lambda level, w: level, lambda level, w: ((level * w) ** 2 + FLOOR**2).sqrt())
    found, names = {}, [*norms.MEASURES, *noise.MEASURES]

    def theirs():
        found["published"] = [published_search(model, x, y, deviation) for deviation in deviations]

    def ours():
        table = genbounds.complexity_measures(model, initial, x, y, measures=names)
        values = table.set_index("measure")["value"] * M**0.5
        assert values.notna().all()
        found["genbounds"] = [1 / values[f"pacbayes_{kind}flatness"] for kind in ("", "mag_")]

    published, own = timing.side_by_side(theirs, ours, rounds=2)
    for (name, (sigma, relative)), seconds in zip(found.items(), (published, own), strict=True):
        print(f"{name}: {seconds:.1f} s, σ = {sigma:.4f}, σ′ = {relative:.3f}")
    print(f"All {len(names)} measures take {own / published:.2f} of the published search's time.")


if __name__ == "__main__":
    main()
