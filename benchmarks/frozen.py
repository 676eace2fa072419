"""Time a certificate for a new head on a frozen ResNet-18, beside an earlier commit.

It takes an eighth of the default Monte Carlo draws, as the earlier commit would need half an hour.
"""

import timing  # noqa: F401  # isort: skip
import argparse
import json
import tempfile
from pathlib import Path

import earlier

PROGRAM = """
import copy, inspect, json, logging, time, torch, genbounds
from torch import nn


class Block(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.main = nn.Sequential(
            nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after),
            nn.ReLU(True), nn.Conv2d(after, after, 3, 1, 1, bias=False), nn.BatchNorm2d(after),
        )
        self.skip = nn.Conv2d(before, after, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return torch.relu(self.main(x) + self.skip(x))


logging.basicConfig(level=logging.ERROR)
torch.manual_seed(0)
y = torch.randint(10, (2000,))
x = torch.randn(10, 3, 32, 32)[y] + 0.5 * torch.randn(2000, 3, 32, 32)
widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
stem = nn.Conv2d(3, 64, 7, 2, 3), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
body = nn.Sequential(*stem, *map(Block, widths, widths[1:]), nn.AdaptiveAvgPool2d(1), nn.Flatten())
with torch.no_grad():
    for _ in range(20):  # Other inputs set the batch norms' statistics.
        body(torch.randn(32, 3, 32, 32))
    features = body.eval().requires_grad_(False)(x)
model = nn.Sequential(body, head := nn.Linear(512, 10))
initial, optimizer = copy.deepcopy(model), torch.optim.Adam(head.parameters(), 0.01)
for _ in range(200):
    optimizer.zero_grad()
    nn.functional.cross_entropy(head(features), y).backward()
    optimizer.step()
settings = {"mc_draws": 2000, "device": "cpu"}
if "pretrained" in inspect.signature(genbounds.certify).parameters:
    settings["pretrained"] = True
started = time.process_time()
found = genbounds.certify(model, initial, x, y, **settings)
print(json.dumps([time.process_time() - started, found.value]))
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=earlier.RELEASE)
    with tempfile.TemporaryDirectory() as scratch:
        checkouts = earlier.checkout(parser.parse_args().against, Path(scratch)), earlier.ROOT
        before, now = (json.loads(earlier.python(folder, PROGRAM)) for folder in checkouts)
    print(f"Seconds: {before[0]:.0f} → {now[0]:.0f}, {before[0] / now[0]:.1f}×")
    print(f"Certificate: {before[1]:.4f} → {now[1]:.4f}")


if __name__ == "__main__":
    main()
