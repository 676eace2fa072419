"""Start Snakemake without paying for its start, which takes longer than a tiny study does.

Run as a script, this loads Snakemake and the planner, digests the stages' code, and then forks for
each command. A fork has read no config and planned nothing, and its jobs start as they always do.
"""

import atexit
import gc
import json
import os
import runpy
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

SNAKEMAKE = [sys.executable, "-m", "snakemake"]
GENBOUNDS = str(Path(sys.executable).with_name("genbounds"))
USUAL_PATH = os.environ.get("PYTHONPATH")


def suits(command, environment):
    """Another PYTHONPATH means other code than the server has loaded."""
    starts_snakemake = command[:3] == SNAKEMAKE or command[:2] == [GENBOUNDS, "run"]
    return starts_snakemake and environment.get("PYTHONPATH") == USUAL_PATH


@cache
def _server():
    server = subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    atexit.register(server.communicate)
    return server


def run(command, cwd, env):
    """As subprocess.run, with the output captured as text."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        request = json.dumps([command, cwd, env, outputs], default=str)
        print(request, file=_server().stdin, flush=True)
        code = int(_server().stdout.readline())
        return subprocess.CompletedProcess(command, code, *(k.read_text() for k in outputs))


def _load():
    import snakemake.cli

    import genbounds.cli
    import genbounds.pipeline.launch  # noqa: F401
    from genbounds.pipeline.logic import file_digests
    from genbounds.store.layout import workflow_root

    snakemake.cli.get_argument_parser()  # This loads the plugins.
    for script in workflow_root().glob("scripts/*.py"):
        file_digests(script.stem)


def _serve():
    """Return a request in its fork, which then ends as any interpreter does."""
    for line in sys.stdin:
        if not (child := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    os._exit(0)


def _snakemake(program, command):
    assert [program, *command[1:3]] == SNAKEMAKE
    sys.argv = command[2:]
    if not os.environ.get("PYTHONSAFEPATH"):
        sys.path.insert(0, str(Path.cwd()))
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
    sys.exit()


def _become(command, folder, environment, outputs):
    for number, path in enumerate([os.devnull, *outputs]):
        os.dup2(opened := os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
        os.close(opened)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    if command[0] == GENBOUNDS:
        sys.argv, os.execv = command, _snakemake
        runpy.run_path(GENBOUNDS, run_name="__main__")
    else:
        _snakemake(command[0], command)


if __name__ == "__main__":
    gc.disable()
    _load()
    gc.freeze()
    gc.enable()
    _become(*_serve())
