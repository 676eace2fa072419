"""Ask Slurm about its partitions and our jobs. Snakemake's plugin hides some of its reasons, and
waits for ever on jobs that will never run."""

import logging
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from genbounds.core.errors import GenboundsError

POLL_SECONDS = 10
STALL_SECONDS = 400  # The plugin asks for the jobs' states at least every 180 seconds.
NEVER_STARTS = re.compile(
    r"Partition(Time|Node)Limit|PartitionConfig|BadConstraints|Invalid(Account|QOS)"
    r"|(QOS|Assoc)Max\w*PerJob(Limit)?|JobHoldMaxRequeue|launch failed requeued held"
)
"""A job that is pending for one of these reasons stays so until somebody steps in."""
ACTIVE = {"PENDING", "CONFIGURING", "RUNNING", "COMPLETING", "SUSPENDED", "REQUEUED", "RESIZING"}
FORGOTTEN = "FORGOTTEN"
LOST = {"PREEMPTED", "NODE_FAIL", FORGOTTEN}
"""The plugin waits for a job in these states to come back."""
REMEDIES = {
    "TIMEOUT": "Run again to resume it, or ask for longer: --set-resources train:runtime=600.",
    "OUT_OF_MEMORY": "Give it more, as in --set-resources train:mem_mb=32000.",
    "PENDING": "It would never start, and was cancelled. Ask for less, or use another partition.",
    **dict.fromkeys(LOST, "Unless Slurm requeues it, press Ctrl-C and run again to resume it."),
}
SUBMITTED = re.compile(r"has been submitted with SLURM jobid (\d+)")
REJECTED = re.compile(r"sbatch failed\. The error message was '(.*?)'\.\n", re.DOTALL)
OLD_GPUS = {12: "k20|k40|k80", 13: "k20|k40|k80|m40|m60|p40|p100|v100|gtx"}
"""A build of torch for this major version of CUDA has no kernels for these types."""


class Partition(NamedTuple):
    name: str
    minutes: float
    """This is its time limit, which may be infinite."""
    gpus: tuple[str, ...]
    """These are the generic resources of its nodes that have GPUs."""
    is_default: bool


def _asked(*command: str) -> subprocess.CompletedProcess[str] | None:
    """Give nothing where Slurm is absent or does not answer."""
    with suppress(subprocess.TimeoutExpired):
        if shutil.which(command[0]):
            return subprocess.run(command, capture_output=True, text=True, timeout=60)
    return None


def minutes_of(limit: str) -> float:
    """
    >>> minutes_of("1-02:30:00"), minutes_of("5:00"), minutes_of("infinite")
    (1590, 5, inf)
    """
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
        return math.inf
    days, hours, minutes = (int(part or 0) for part in match.groups())
    return 1440 * days + 60 * hours + minutes


def partitions() -> dict[str, Partition]:
    listed, found = _asked("sinfo", "-h", "-o", "%P %l %G"), dict[str, Partition]()
    for line in listed.stdout.splitlines() if listed else ():
        starred, limit, resources = line.split(maxsplit=2)
        name = starred.removesuffix("*")
        gpus = (*(found[name].gpus if name in found else ()), *[resources] * ("gpu" in resources))
        found[name] = Partition(name, minutes_of(limit), gpus, starred != name)
    return found


def cuda_version() -> int | None:
    """Give the major version that torch was built for. Planning must not import torch itself."""
    command = [sys.executable, "-P", "-c", "import torch; print(torch.version.cuda)"]
    major = subprocess.run(command, capture_output=True, text=True).stdout.partition(".")[0]
    return int(major) if major.isdigit() else None


def is_usable(partition: Partition, cuda: int) -> bool:
    """Tell whether it has GPUs, none of which is of a type that is known to be too old."""
    old = OLD_GPUS.get(min(cuda, max(OLD_GPUS)))
    return bool(partition.gpus) and not (old and re.search(old, " ".join(partition.gpus).lower()))


def check_accepted(names: Iterable[str | None], account: str | None) -> None:
    """Let Slurm refuse a partition or an account once, and not for each job and each retry."""
    for name in dict.fromkeys(names):
        flags = [f"--{flag}={k}" for flag, k in (("partition", name), ("account", account)) if k]
        tried = (
            _asked("sbatch", "--test-only", "--time=1", *flags, "--wrap=true") if flags else None
        )
        # A site may refuse so bare a job for reasons of its own, so only these ones count.
        if (
            tried
            and tried.returncode
            and re.search("invalid (partition|account)", tried.stderr.lower())
        ):
            raise GenboundsError(
                f"Slurm refuses {' '.join(flags)}: {' '.join(tried.stderr.split())}. Its "
                f"partitions are {', '.join(partitions())}."
            )


class Watcher(logging.Handler):
    """It learns our jobs' ids from Snakemake's log, and follows them with ``squeue``."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        super().__init__()
        self._tell, self._last_news = tell, time.monotonic()
        self._states: dict[str, str] = {}
        self._cancelled: set[str] = set()
        self.reasons: dict[str, str] = {}
        """For each of Slurm's reasons for a failure, this has the latest sentence, in order."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno > logging.DEBUG:
            self._last_news = time.monotonic()
        if submitted := SUBMITTED.search(record.getMessage()):
            self._states[submitted[1]] = "PENDING"
        elif rejected := REJECTED.search(str(getattr(record, "rule_msg", ""))):
            self._note(rejected[1], f"Slurm refused a job: {' '.join(rejected[1].split())}.")

    def _note(self, kind: str, sentence: str) -> None:
        self.reasons.pop(kind, None)
        self.reasons[kind] = sentence
        self._tell(sentence)

    def poll(self) -> None:
        if not (watched := [k for k, state in [*self._states.items()] if state in ACTIVE | LOST]):
            return
        listed = _asked("squeue", "-h", "--me", "--states=all", "-o", "%i|%T|%r|%l|%P")
        if not listed or listed.returncode:
            return
        known = {k[0]: k[1:] for line in listed.stdout.splitlines() if (k := line.split("|"))}
        for job in watched:
            state, reason, limit, partition = known.get(job, (FORGOTTEN, "", "", ""))
            before, self._states[job] = self._states[job], state
            asked = f"It asked for the time {limit} in {partition}."
            if state == "PENDING" and NEVER_STARTS.fullmatch(reason):
                self._cancelled.add(job)
                _asked("scancel", job)
                self._note(reason, f"Slurm holds job {job}: {reason}. {asked} {REMEDIES[state]}")
            elif (
                state not in (before, "COMPLETED", "FAILED", *ACTIVE) and job not in self._cancelled
            ):
                what = "no longer lists it" if state == FORGOTTEN else f"ended it as {state}"
                remedy = REMEDIES.get(state, "Run again to resume it.")
                self._note(state, f"Job {job}: Slurm {what}. {remedy}")

    def is_stalled(self) -> bool:
        """Tell whether Snakemake waits for nothing but jobs that Slurm has dropped."""
        states, quiet = {*self._states.values()}, time.monotonic() - self._last_news
        return bool(states & LOST) and not states & ACTIVE and quiet > STALL_SECONDS

    def _watch(self, ended: threading.Event) -> None:
        while not ended.wait(POLL_SECONDS):
            self.poll()
            if self.is_stalled():
                os.kill(os.getpid(), signal.SIGINT)  # Snakemake then stops as after Ctrl-C.
                return

    @contextmanager
    def watching(self, logger: logging.Logger) -> Iterator[None]:
        logger.addHandler(self)
        threading.Thread(target=self._watch, args=[ended := threading.Event()], daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            logger.removeHandler(self)
