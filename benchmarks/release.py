"""Time whole runs beside an earlier commit, which it takes from git. Each starts from no results.

Both use all cores, so run nothing else meanwhile. `column` needs MNIST.
"""

import argparse
import compileall
import csv
import tempfile
from pathlib import Path

import earlier
import yaml
from earlier import ROOT

MODEL = """
from torch import nn


def net(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 32), nn.ReLU(), nn.Linear(32, outputs))
"""
SMALL = {
    "data": {"name": "hyperspheres", "dim": 10, "radii": [1.0, 2.0], "test_size": 1024},
    "model": {"name": "net.py:net"},
    "train": {"loss": "softmax_ce", "batch_size": 32, "stop": {"epochs": 10}},
    "sizes": [128, 256, 512, 1024],
    "seeds": [0, 1, 2],
    "analyses": {"margin_bounds": {}, "pac_bayes": {"epochs": 5, "mc_draws": 20_000}},
}


def shipped(name):
    return yaml.safe_load((ROOT / "config" / f"{name}.yaml").read_text())["studies"]


def workloads():
    """Give each workload's studies for the earlier commit, and for the present code."""
    quick = shipped("nonvacuous")["quick"]
    stochastic = {"pac_bayes": {"axes": "every_layer", "epochs": 4, "mc_draws": 55000}}
    return {
        "small": ({"small": SMALL},) * 2,
        "default": (shipped("config"),) * 2,
        "column": ({"column": quick | {"analyses": stochastic}}, {"column": quick}),
    }


def run(checkout, studies, folder):
    folder.mkdir()
    (folder / "net.py").write_text(MODEL)
    seconds = earlier.run_studies(checkout, studies, folder)
    return seconds, sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def smallest_certificate(folder):
    tables = (
        path.read_text().splitlines() for path in folder.glob("results/*/tables/certificates.csv")
    )
    cells = (row["certificate"] for table in tables for row in csv.DictReader(table))
    return min(map(float, filter(None, cells)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(workloads())}; by default all")
    parser.add_argument("--against", default=earlier.RELEASE)
    arguments = parser.parse_args()
    names, commit = arguments.names or workloads(), arguments.against
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        release = earlier.checkout(commit, scratch)
        # So that neither is timed while Python and numba compile it.
        tiny = SMALL | {"model": {"name": "mlp", "hidden": [8]}, "sizes": [32], "seeds": [0]}
        for number, checkout in enumerate((release, ROOT)):
            compileall.compile_dir(checkout / "src", quiet=1)
            sweep = {"sweep": {"train.batch_size": [1, 2]}, "analyses": {}}
            studies = {"tiny": tiny | sweep}
            if "column" in names:
                studies["column"] = shipped("nonvacuous")["quick"] | {
                    "sizes": [200],
                    "analyses": {},
                }
            run(checkout, studies, scratch / f"warm-up-{number}")
        print("| Work | Seconds | Ratio | MB | Smallest certificate |\n|---|---|---|---|---|")
        for work in names:
            folders = [scratch / f"{work}-{side}" for side in ("before", "now")]
            before, now = map(run, (release, ROOT), workloads()[work], folders)
            found = " → ".join(f"{smallest_certificate(folder):.4f}" for folder in folders)
            print(
                f"| {work} | {before[0]:.0f} → {now[0]:.0f} | {before[0] / now[0]:.2f}× "
                f"| {before[1]:.0f} → {now[1]:.0f} | {found} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
