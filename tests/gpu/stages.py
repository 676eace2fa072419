"""Run a config's jobs in this process, with the stand-in for every job that has a GPU path.

Prints, for each such stage, how many operations reached the device.
"""

import json
import logging
import os
import runpy
import sys
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from stand_in import Held, standing_in

from genbounds.pipeline import running
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load_file
from genbounds.pipeline.jobs import PLAN_VARIABLE

SCRIPTS = Path(__file__).parents[2] / "scripts"


class Files:
    def __init__(self, paths):
        self._paths = paths

    def __getattr__(self, role):
        return self._paths[role]


@contextmanager
def on_cpu():
    yield "cpu"


def run(plan, job):
    inputs = defaultdict(list, {role: str(plan.resolve(k)) for role, k in job.inputs.items()})
    snakemake = SimpleNamespace(
        input=Files(inputs),
        output=Files(defaultdict(lambda: str(plan.resolve(job.path)))),
        log=[f"logs/{job.key}.log"],
        scriptdir=str(SCRIPTS),
    )
    device = on_cpu if job.cost.gpu_seconds is None else standing_in
    with patch.object(running, "use_device", lambda requested: device()):
        runpy.run_path(str(SCRIPTS / f"{job.stage}.py"), {"snakemake": snakemake})
    logging.getLogger("genbounds").handlers.clear()


def main():
    plan, operations = build_plan(load_file(Path(sys.argv[1]))), Counter()
    Path("plan.json").write_text(plan.dumps())
    os.environ[PLAN_VARIABLE] = "plan.json"
    for job in (job for job in plan.jobs.values() if not job.outputs):
        before = Held.operations
        run(plan, job)
        if job.cost.gpu_seconds is not None:
            operations[job.stage] += Held.operations - before
    print(json.dumps(operations))


if __name__ == "__main__":
    main()
