"""The time and peak memory of ten times the rows or columns of a table, and the runs of a study."""

import timing  # isort: skip
import gzip
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from genbounds.core.errors import GenboundsError
from genbounds.data.summary import summarised
from genbounds.data.user_file import UserFile
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load_file


def write_table(path, rows):
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("a,b,c,d,e,f,g,h,hue,y\n")
        for row in rng.standard_normal((rows, 8)):
            hue = "red" if row[0] > 0 else "blue"
            file.write(",".join(f"{value:.5g}" for value in row) + f",{hue},{int(row[1] > 0)}\n")
    return path


def write_sweep(path, runs):
    sweep = {"train.lr": [k / 1000 for k in range(1, 100)]}
    sweep["train.batch_size"] = list(range(1, runs // 99 + 1))
    study = {"data": "hyperspheres", "model": "mlp", "sizes": [256], "sweep": sweep}
    config = {"results_dir": str(path.with_name("results")), "studies": {"s": study}}
    path.write_text(yaml.safe_dump(config))
    return path


def write_wide(path, columns):
    header = ",".join([*(f"c{k}" for k in range(columns)), "y"])
    for seed, file in enumerate((path, path.with_name("test.csv"))):
        x = np.random.default_rng(seed).random((20, columns))
        rows = np.column_stack([x, np.arange(20) % 2])
        np.savetxt(file, rows, "%.4g", ",", header=header, comments="")
    return path


def write_manifest(path, lines):
    path.with_name("w.pt").touch()
    path.with_name("runs.csv").write_text("final\n" + "w.pt\n" * lines)
    study = {"data": "mnist", "model": "mlp", "checkpoints": "runs.csv"}
    config = {"results_dir": str(path.with_name("results")), "studies": {"s": study}}
    path.write_text(yaml.safe_dump(config))
    return path


def read_both(path):
    summarised(UserFile(path=str(path), test_path=str(path.with_name("test.csv")), label="y"))


def read(path):
    summarised(UserFile(path=str(path), label="y"))


def refuse(path):
    with suppress(GenboundsError):
        read(path)


def plan(path):
    build_plan(load_file(path))


def _costs(work):
    return timing.seconds(work), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def costs(work, path):
    """Seconds and megabytes. A peak is a whole process's."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(_costs, partial(work, path)).result()


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for what, write, work, file, sizes in (
            ("rows", write_table, read, "d.csv", (100_000, 1_000_000)),
            ("columns", write_wide, read_both, "d.csv", (2_000, 20_000)),
            ("checkpoints", write_manifest, plan, "c.yaml", (1_000, 10_000)),
            ("runs", write_sweep, plan, "c.yaml", (9_999, 99_990)),
        ):
            small, large = (costs(work, write(folder / file, size)) for size in sizes)
            for unit, first, second in zip(("s", "MB"), small, large, strict=True):
                print(f"{sizes[0]:,} and {sizes[1]:,} {what}: ", end="")
                print(f"{first:.1f} and {second:.1f} {unit}, ratio {second / first:.1f}×")
        (folder / "d.csv.gz").write_bytes(gzip.compress(bytes(2**26)) * 1600)
        seconds, peak = costs(refuse, folder / "d.csv.gz")
        print(f"Refusing a file that unpacks to 100 GiB: {seconds:.1f} s and {peak:.0f} MB")


if __name__ == "__main__":
    main()
