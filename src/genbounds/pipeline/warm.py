"""A process that imports the libraries once and then forks for each job, because importing torch
takes longer than most jobs do. ``workflow/start_job.py`` hands it the jobs through a socket."""

import gc
import importlib
import json
import marshal
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from genbounds.pipeline.jobs import Job
from genbounds.pipeline.logic import PARSED, file_digests, module_digest

WARM_VARIABLE = "GENBOUNDS_WARM"
# Libraries read these as they load, so a job with more threads needs an interpreter of its own.
ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
# Otherwise glibc hands each step's arrays back, and the next step faults them in page by page.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}


def modules_for(jobs: Sequence[Job]) -> list[str]:
    """List the modules that are worth importing ahead of these jobs."""
    files = {Path(file) for job in jobs for file in file_digests(job.stage, job.modules)}
    places = (file.parent if file.stem == "__init__" else file.with_suffix("") for file in files)
    own = sorted(".".join(place.parts) for place in places if place.parts[0] == "genbounds")
    if all(job.outputs for job in jobs):  # Tables and figures name the methods, and run none.
        own = [name for name in own if name.startswith("genbounds.report")]
        own += ["genbounds.pipeline.analyses.registry"]
    # The first torch optimiser of a process imports a compiler, which doubles its start.
    optimising = [job for job in jobs if job.stage in ("train", "posterior")]
    compiler = ["torch._dynamo"] if len(optimising) > 2 else []
    return ["genbounds.pipeline.running", *own, *compiler]


@contextmanager
def warm_process(modules: Sequence[str], keys: Sequence[str]) -> Iterator[None]:
    """Within this block, the jobs with these keys are forked if they have one thread."""
    # The path of a socket is limited to about 100 characters, which TMPDIR may exceed.
    with tempfile.TemporaryDirectory(prefix="genbounds-", dir="/tmp") as folder:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address := f"{folder}/warm")
            listener.listen(socket.SOMAXCONN)
            Path(folder, "orders.json").write_text(json.dumps([modules, keys, PARSED]))
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno()), folder],
                stdin=subprocess.PIPE,
                env=KEEP_FREED_MEMORY | os.environ | ONE_THREAD,
                pass_fds=[listener.fileno()],
            )
        others = os.environ.get(WARM_VARIABLE, "")
        os.environ[WARM_VARIABLE] = f"{others} {address}"
        with server:
            try:
                yield
            finally:
                os.environ[WARM_VARIABLE] = others
                server.kill()


def _serve(listener: socket.socket, modules: Sequence[str], keys: Container[str]) -> None:
    """Fork for each request until standard input closes, as it does when the workflow dies."""
    if callable(on_interrupt := signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends this process with no traceback.
    gc.disable()
    for name in modules:
        with suppress(Exception):  # The job that needs the module will say what is wrong.
            importlib.import_module(name)
            module_digest(name)  # A job then checks its key against the code as it was loaded.
    gc.freeze()  # A collection in a job would touch, and so copy, all this memory.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as request:
            if os.fork() == 0:
                listener.close()
                os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                signal.signal(signal.SIGINT, on_interrupt)
                gc.enable()
                _answer(request, keys)


def _answer(request: socket.socket, keys: Container[str]) -> NoReturn:
    answer = b"failed"
    try:
        arguments, environment = marshal.loads(request.makefile("rb").read())
        if arguments[-1] in keys and ONE_THREAD.items() <= environment.items():
            _run_script(arguments, environment)
            answer = b"succeeded"
        else:
            answer = b"declined"
    except SystemExit as error:
        answer = b"failed" if error.code else b"succeeded"
    except Exception:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            request.send(answer)
        os._exit(0)


def _run_script(arguments: list[str], environment: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)
    # Otherwise the unseeded noise of a user's code would be the same in fitting and in scoring.
    for name in ("numpy.random", "torch"):
        if name in sys.modules:
            sys.modules[name].seed()
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    modules, keys, parsed = json.loads(Path(sys.argv[2], "orders.json").read_text())
    PARSED.update(parsed)
    _serve(socket.socket(fileno=int(sys.argv[1])), modules, set(keys))
