"""Run a config's jobs in this process, on a device for every job that has a GPU path.

The device is the stand-in or, with ``cuda`` after the config, a GPU. For each such stage, this
prints how many operations or allocations reached the device.
"""

import json
import logging
import runpy
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import torch

from genbounds.core.devices import use_device
from genbounds.pipeline import running
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load_file

SCRIPTS = Path(__file__).parents[2] / "scripts"
ON_GPU = sys.argv[2:] == ["cuda"]
if not ON_GPU:
    from stand_in import Held, standing_in


def reached():
    if ON_GPU:
        return torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    return Held.operations


def on_device():
    return use_device("cuda") if ON_GPU else standing_in()


@contextmanager
def on_cpu():
    yield "cpu"


def run(job):
    sys.argv = [str(SCRIPTS / f"{job.stage}.py"), "plan.json", job.key]
    device = on_cpu if job.cost.gpu_seconds is None else on_device
    with patch.object(running, "use_device", lambda requested: device()):
        runpy.run_path(sys.argv[0])
    logging.getLogger("genbounds").handlers.clear()


def main():
    plan, operations = build_plan(load_file(Path(sys.argv[1]))), Counter()
    Path("plan.json").write_text(plan.dumps())
    for job in (job for job in plan.jobs.values() if not job.outputs):
        before = reached()
        run(job)
        if job.cost.gpu_seconds is not None:
            operations[job.stage] += reached() - before
    print(json.dumps(operations))


if __name__ == "__main__":
    main()
