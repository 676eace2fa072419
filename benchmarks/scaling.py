"""How planning, loading and measuring grow when there is ten times as much."""

import timing  # isort: skip
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from genbounds.data.user_file import UserFile
from genbounds.measures.measurement import measure
from genbounds.networks.mlp import Mlp
from genbounds.networks.network import Checkpoint, Network

MODEL = Mlp(inputs=20, hidden=(1000,), outputs=2)


def dry_run(folder, trainings):
    study = {
        "data": {"name": "hyperspheres"},
        "model": {"name": "mlp"},
        "sizes": [256 * k for k in range(1, 11)],
        "seeds": list(range(10)),
        "sweep": {"train.lr": [0.01 * k for k in range(1, trainings // 100 + 1)]},
        "analyses": {"margin_bounds": {}},
    }
    (folder / "sweep.yaml").write_text(yaml.safe_dump({"studies": {"sweep": study}}))
    command = [Path(sys.executable).with_name("genbounds"), "run", "sweep.yaml", "--dry-run"]
    return timing.seconds(
        lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)
    )


def load_and_measure(path, weights):
    sample = UserFile(path=str(path), label="y").load().train
    measure(Checkpoint(Network(MODEL, weights), weights), sample)


def table_costs(folder, rows):
    table = np.c_[np.random.default_rng(0).standard_normal((rows, 20)), np.arange(rows) % 2]
    header = ",".join([*(f"x{k}" for k in range(20)), "y"])
    np.savetxt(folder / "data.csv", table, "%.6g", ",", header=header, comments="")
    work = partial(load_and_measure, folder / "data.csv", MODEL.initial_weights(0))
    seconds = timing.seconds(work)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def compare(what, unit, small, large):
    print(f"{what}: {small:.1f} {unit} and {large:.1f} {unit}, ratio {large / small:.1f}×")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compare(
            "Dry run of 1,000 and 10,000 trainings",
            "s",
            *(dry_run(folder, n) for n in (1000, 10000)),
        )
        times, peaks = zip(*(table_costs(folder, n) for n in (20_000, 200_000)), strict=True)
        compare("Loading and measuring 20,000 and 200,000 rows", "s", *times)
        compare("Their peak memory", "MB", *peaks)


if __name__ == "__main__":
    main()
