"""Run a config's jobs in this process, with the stand-in for every job that has a GPU path.

Prints, for each such stage, how many operations reached the device.
"""

import json
import logging
import runpy
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from stand_in import Held, standing_in

from genbounds.pipeline import running
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load_file

SCRIPTS = Path(__file__).parents[2] / "scripts"


@contextmanager
def on_cpu():
    yield "cpu"


def run(job):
    sys.argv = [str(SCRIPTS / f"{job.stage}.py"), "plan.json", job.key]
    device = on_cpu if job.cost.gpu_seconds is None else standing_in
    with patch.object(running, "use_device", lambda requested: device()):
        runpy.run_path(sys.argv[0])
    logging.getLogger("genbounds").handlers.clear()


def main():
    plan, operations = build_plan(load_file(Path(sys.argv[1]))), Counter()
    Path("plan.json").write_text(plan.dumps())
    for job in (job for job in plan.jobs.values() if not job.outputs):
        before = Held.operations
        run(job)
        if job.cost.gpu_seconds is not None:
            operations[job.stage] += Held.operations - before
    print(json.dumps(operations))


if __name__ == "__main__":
    main()
