"""A process that has imported the libraries once, and forks for each job. Importing torch takes
longer than most jobs do."""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from genbounds.pipeline.jobs import Job
from genbounds.pipeline.logic import file_digests, module_digest

# Libraries read these as they load, so a job with more threads needs an interpreter of its own.
ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
SUCCEEDED = b"0"


def modules_for(jobs: Sequence[Job]) -> list[str]:
    files = {Path(file) for job in jobs for file in file_digests(job.stage, job.modules)}
    places = (file.parent if file.stem == "__init__" else file.with_suffix("") for file in files)
    own = sorted(".".join(place.parts) for place in places if place.parts[0] == "genbounds")
    # The first torch optimiser of a process imports a compiler, which doubles its start.
    optimising = [job for job in jobs if job.stage in ("train", "posterior")]
    compiler = ["torch._dynamo"] if len(optimising) > 2 else []
    return ["snakemake.iocontainers", "snakemake.logging", *own, *compiler]


class WarmProcess:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel

    def run(self, script: str) -> bool:
        """As ``python script`` would, in the present environment. Returns whether it succeeded."""
        ours, theirs = socket.socketpair()
        with ours, suppress(ConnectionError):
            with theirs:
                socket.send_fds(self._channel, [b"!"], [theirs.fileno()])
            ours.sendall(json.dumps([script, os.environ | ONE_THREAD]).encode())
            ours.shutdown(socket.SHUT_WR)
            return ours.recv(1) == SUCCEEDED
        return False


@contextmanager
def warm_process(modules: Iterable[str]) -> Iterator[WarmProcess]:
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), *modules]
        server = subprocess.Popen(command, env=os.environ | ONE_THREAD, pass_fds=[theirs.fileno()])
    try:
        with ours:
            yield WarmProcess(ours)
    finally:
        server.kill()
        server.wait()


def _serve(channel: socket.socket, modules: Iterable[str]) -> None:
    """Until the workflow closes the channel, or dies."""
    if callable(on_interrupt := signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # quietly, and with the jobs that wait
    gc.disable()
    for name in modules:
        with suppress(Exception):  # the job that needs it will say what is wrong
            importlib.import_module(name)
            module_digest(name)  # so that a job checks its key against the code as it was loaded
    gc.freeze()  # a collection in a job would touch, and so copy, all this memory
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(channel, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as request:
            if os.fork() == 0:
                channel.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                signal.signal(signal.SIGINT, on_interrupt)
                gc.enable()
                _run_job(request)


def _run_job(request: socket.socket) -> NoReturn:
    status: object = 1
    try:
        script, environment = json.load(request.makefile("rb"))
        os.environ.clear()
        os.environ.update(environment)
        _seed_afresh()
        sys.argv = [script]
        runpy.run_path(script, run_name="__main__")
        status = 0
    except SystemExit as error:
        status = error.code
    except Exception:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            request.send(b"1" if status else SUCCEEDED)
        os._exit(0)


def _seed_afresh() -> None:
    """Or noise that a user's code draws unseeded would be the same in fitting and in scoring."""
    for name in ("numpy.random", "torch"):
        if name in sys.modules:
            sys.modules[name].seed()


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
