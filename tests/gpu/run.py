"""Run all GPU tests and benchmarks, with torch, NumPy, SciPy, numba, h5py, pydantic and msgspec."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BENCHMARKS = ("training", "pac_bayes")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stand-in", action="store_true", help="only the tests, with no GPU")
    parser.add_argument("--no-benchmarks", action="store_true")
    arguments = parser.parse_args()
    sys.path[:0] = [str(ROOT / "src"), str(Path(__file__).parent)]
    from checks import CHECKS

    from genbounds.core.devices import NO_GPU, use_device, visible_gpus

    if arguments.stand_in:
        from stand_in import standing_in
    elif not visible_gpus():
        sys.exit(NO_GPU)
    with standing_in() if arguments.stand_in else use_device("cuda") as device:
        for check in CHECKS:
            check(device)
            print(f"ok  {check.__name__.replace('_', ' ')}", flush=True)
    for name in () if arguments.stand_in or arguments.no_benchmarks else BENCHMARKS:
        command = [sys.executable, ROOT / "benchmarks" / f"{name}.py", "--device", "cuda"]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT / "src")}, check=True)


if __name__ == "__main__":
    main()
